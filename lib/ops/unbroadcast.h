#pragma once

#include "reel/tensor.h"

namespace reel {

/// The transpose of broadcasting: sums `x` over the axes along which `shape` was stretched to it.
Tensor sum_to_shape(const Tensor& x, const Shape& shape);

}  // namespace reel
