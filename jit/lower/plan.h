// What lowering gives a back end: the steps that it turns into one native function, and their
// memory.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "jit/lower/loop_ir.h"
#include "lib/ir/graph.h"

namespace reel {

struct Buffer {
  enum class Place : uint8_t {
    argument,  ///< Its procedure's, by `number`.
    constant,  ///< The plan's, by `number`.
    arena,     ///< At `offset` in its procedure's work space.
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

/// Describes an operand at these sizes, but for where it is.
void lay_out(Array& array, const LibraryCall::Operand& operand, const int64_t* sizes);
void point_at(Array& array, const LibraryCall::Operand& operand, void* buffer,
              const int64_t* sizes);

/// Copies its first buffer to its second, unless they are one.
struct Transfer {
  Dim bytes;
};

/// Fails unless the `Requirement` holds of the two sizes.
struct SizeTest {
  Attributes requirement;
};

/// The steps from `first` up to `last`: the whole graph, or the body of a branch or a loop. Its
/// arguments are its graph's inputs and then its outputs.
struct Procedure {
  size_t first = 0, last = 0;
  Dim arena_bytes = 0;
};

// Each of the next three runs procedures, which it knows by number. The buffers of its step are the
// one that steers it, the arena of each procedure, and then their arguments.

struct Branch {
  size_t if_true, if_false;
};

/// Its state is updated in place, so the body is given that memory as an input and as an output.
struct Loop {
  size_t body;
  /// Without a length, it goes on while the steering bool is true; with one, that is not read.
  std::optional<Dim> length;
  bool reverse;
  Shape strides;  ///< For each argument, the bytes from one trip's to the next's.
  /// Each trip has a thread and an arena of its own. The arenas follow each other.
  bool side_by_side = false;
};

/// Gives `symbol` the value of the steering int64, and finds its body an arena itself.
struct SizedCall {
  size_t body;
  int symbol;
};

/// An operation of the simplified graph that a step computes.
struct Origin {
  const Primitive* primitive;
  std::string scope;  ///< Within its procedure.
};

struct Step {
  std::variant<Kernel, LibraryCall, Transfer, SizeTest, Branch, Loop, SizedCall> work;
  std::vector<Argument> buffers{};  ///< One for each parameter.
  /// The message of each check in it, by its number. Numbers rise in program order.
  std::vector<std::shared_ptr<const Payload>> checks{};
  std::vector<Origin> origins{};  ///< In program order. They decide nothing of its code.
};

/// Those that it runs itself.
std::vector<size_t> procedures_of(const Step& step);

struct Plan {
  const Procedure& entry() const { return procedures.back(); }

  std::vector<Procedure> procedures;  ///< Each after those that it runs.
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<Tensor> constants;
  /// In a profiled plan, the constant in which each step counts its runs and their clock ticks.
  std::optional<size_t> tallies;
};

/// Sets the offset of each buffer that `steps` have in their arena, and gives the arena's size.
/// Buffers whose lives do not overlap share memory.
Dim plan_memory(std::span<const Step> steps, std::span<Buffer> buffers);

/// All that decides the plan's code.
std::string to_string(const Plan& plan);

}  // namespace reel
