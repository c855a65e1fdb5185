// From a simplified graph to the steps that a back end turns into one native function.
#pragma once

#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "jit/lower/loop_ir.h"
#include "jit/lower/target.h"
#include "lib/ir/graph.h"

namespace reel {

struct Buffer {
  enum class Place : uint8_t {
    argument,  ///< The graph's inputs and then its outputs, by `number`.
    constant,  ///< The plan's, by `number`.
    arena,     ///< At `offset` in the call's work space.
  };

  Place place = Place::arena;
  size_t number = 0;
  Dim bytes = 0;
  Dim offset = 0;
};

/// An operation that a precompiled kernel runs. Its step's buffers are its inputs, then its
/// outputs.
struct LibraryCall {
  struct Operand {
    TensorSpec spec;
    Layout layout;
  };

  const Primitive* primitive;
  Attributes attributes;
  size_t input_count;
  std::vector<Operand> operands{};
};

struct Step {
  std::variant<Kernel, LibraryCall> work;
  std::vector<Argument> buffers{};  ///< One for each parameter.
  bool can_fail = false;
};

struct Plan {
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<Tensor> constants;
  /// The message of each check, by its number. Numbers rise in program order.
  std::map<uint64_t, std::shared_ptr<const Payload>> checks;
  Dim arena_bytes = 0;
};

/// The plan is right whether or not the output of an update shares its input's memory.
Plan lower(const GraphData& graph, const Target& target);

/// Sets the offset of each buffer in the arena, and the arena's size. Buffers whose lives do not
/// overlap share memory.
void plan_memory(Plan& plan);

std::string to_string(const Plan& plan);

}  // namespace reel
