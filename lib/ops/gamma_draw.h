// How a gamma draw is differentiated by its shape parameter, which rejection hides: the draw moves
// so that its quantile stays the same. Both primitives are elementwise, for float64.
#pragma once

#include "lib/ir/primitive.h"

namespace reel {

/// (alpha, draw) to the draw, which then depends on alpha.
extern const Primitive kGammaDraw;
/// (alpha, draw) to that derivative. It has none of its own.
extern const Primitive kGammaSlope;

}  // namespace reel
