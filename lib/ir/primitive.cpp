#include "lib/ir/primitive.h"

#include <algorithm>
#include <array>

namespace reel {
namespace {

// Filled while the library loads, and constant from then on.
constinit std::array<const Primitive*, kMaxPrimitives> registry{};
constinit size_t registered = 0;

bool can_be_weak(DType dtype) { return dtype == bool_ || dtype == int64 || dtype == float64; }

}  // namespace

const Attributes kNoAttributes;

Primitive::Primitive(const Rules& rules) : Rules(rules), index(registered++) {
  registry.at(index) = this;
}

std::span<const Primitive* const> all_primitives() { return {registry.data(), registered}; }

void infer_outputs(const Operation& operation, std::span<TensorSpec> outputs) {
  operation.primitive.infer(operation, outputs);
  if (operation.inputs.empty() || operation.primitive.decides_weakness) return;
  const bool weak =
      std::ranges::all_of(operation.inputs, [](const Tensor& x) { return x.spec().weak; });
  for (TensorSpec& output : outputs) {
    output.weak = weak && can_be_weak(output.dtype);
    output.device = operation.inputs[0].device();
  }
}

}  // namespace reel
