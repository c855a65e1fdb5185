// The primitives that change how values are held, and not what they are.
#include "lib/ops/elementwise_family.h"
#include "lib/ops/primitives.h"
#include "reel/ops/elementwise.h"

namespace reel {
namespace {

Rules cast_rules() {
  Rules rules = elementwise_rules("cast");
  rules.infer = [](const Operation& operation, std::span<TensorSpec> outputs) {
    outputs[0] = operation.inputs[0].spec();
    outputs[0].dtype = operation.attributes.dtype;
    outputs[0].weak = !operation.attributes.ints.empty();
  };
  rules.decides_weakness = true;
  rules.vjp = [](const Backward& backward) {
    return cast(backward.cotangents[0], backward.spec.dtype);
  };
  rules.keeps[0] = kKeepsNothing;
  rules.jvp = [](const Operation& operation, Inputs outputs, Inputs tangents, Outputs results) {
    if (is_floating(outputs[0].dtype()))
      results[0] = bind(kCast, tangents[0], operation.attributes);
  };
  return rules;
}

}  // namespace

const Primitive kCast = cast_rules();
const Primitive kCopy =
    unary("copy", kKeepsNothing, [](const Tensor&, const Tensor&) { return 1; });

Tensor copy(const Tensor& x) { return bind(kCopy, x); }

// The CPU is the only device.
Tensor Tensor::to(Device /*device*/) const { return *this; }

Tensor::Tensor(Dim dim)
    : Tensor(dim.is_symbolic() ? bind({kDimValue, {}, {.dims = {dim}}}) : Tensor(dim.bits())) {}

}  // namespace reel
