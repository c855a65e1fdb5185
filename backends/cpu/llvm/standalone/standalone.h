// A plan as an object file that needs nothing else: no reel, no C library and no heap.
//
// Its kernels and procedures are those of the JIT. What they would call in the library is generated
// beside them (routines.h and mathematics.h), and interface.h wraps it all in functions for C.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/llvm/machine.h"
#include "jit/lower/plan.h"

namespace reel::host {

/// Throws, with the names that there are, for an unknown one. An empty name is this machine's kind.
const Machine& standalone_machine(std::string_view name);

/// Whether a standalone object can run an operation that no kernel holds.
bool has_standalone_routine(const Primitive& primitive);
/// The same for an elementwise one.
bool has_standalone_function(const Primitive& primitive);

/// What a C program sees of a plan, whose arguments are the inputs, the state, the next state and
/// the outputs.
struct Interface {
  struct Field {
    int64_t offset;  ///< In the state's struct.
    Tensor value;    ///< The first, contiguous.
  };

  std::string prefix;
  size_t input_count = 0;
  std::vector<Field> state{};
  std::vector<Dim> output_counts{};  ///< In elements.
  int size_count = 0;                ///< Each symbol below this is a parameter.
  std::vector<Attributes> requirements{};
};

struct StandaloneObject {
  std::string bytes;
  Dim workspace_bytes;
};

StandaloneObject standalone_object(const Plan& plan, const Interface& interface,
                                   const Machine& machine);

}  // namespace reel::host
