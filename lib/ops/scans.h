// Running totals along the axis `ints[0]`, for int64, uint64, float32 and float64. Floats
// accumulate in a wider type.
#pragma once

#include "lib/ir/primitive.h"

namespace reel {

/// `y[i] = y[i - 1] + x[i]`.
extern const Primitive kCumsum;
/// (a, b) of one shape: `y[0] = b[0]`, and `y[i] = a[i] y[i - 1] + b[i]`. A running product is one,
/// and so are all its derivatives, with no division that a zero could spoil.
extern const Primitive kRecurrence;

}  // namespace reel
