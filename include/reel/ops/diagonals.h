// Diagonals and triangles of matrices. Diagonal 0 is the main one, and positive ones lie above it.
#pragma once

#include "reel/tensor.h"

namespace reel {

/// Zeros above, or below, diagonal `k` of the last two axes.
Tensor tril(const Tensor& x, Dim k = 0);
Tensor triu(const Tensor& x, Dim k = 0);

/// The elements on a diagonal of two axes, which make way for a new last one. As in NumPy, they are
/// the first two by default.
Tensor diagonal(const Tensor& x, int64_t offset = 0, detail::Axis rows = 0,
                detail::Axis columns = 1);

/// The `sum` of that diagonal.
Tensor trace(const Tensor& x, int64_t offset = 0, detail::Axis rows = 0, detail::Axis columns = 1);

/// Of a vector, the square matrix that has it on diagonal `k`. Of a matrix, that diagonal.
Tensor diag(const Tensor& x, int64_t k = 0);

}  // namespace reel
