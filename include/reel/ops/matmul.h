#pragma once

#include "reel/tensor.h"

namespace reel {

/// The matrix product over the last two axes; the others broadcast. As in NumPy, a vector counts as
/// a row on the left and as a column on the right, and that axis is left out of the result.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace reel
