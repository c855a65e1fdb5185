#include "lib/ops/gamma_draw.h"

#include "lib/core/fail.h"
#include "lib/ops/elementwise_family.h"

namespace reel {
namespace {

using In = const Tensor&;

Tensor refuse(Inputs /*inputs*/, const Tensor& /*output*/, size_t /*input*/) {
  fail("random::gamma: a draw has only a first derivative by its shape; use stop_gradient on it");
}

}  // namespace

const Primitive kGammaDraw = binary(
    "gamma_draw", kKeepsInputs,
    [](In alpha, In draw, In) { return bind(kGammaSlope, alpha, draw); }, kKeepsNothing,
    [](In, In, In) { return 1; });

const Primitive kGammaSlope = differentiable_rules("gamma_slope", refuse, kKeepsNothing);

}  // namespace reel
