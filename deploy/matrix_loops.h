// Factorizations as loops over columns, for code that leaves the process and has no Eigen to call.
// Each takes a stack of float64 matrices, and checks nothing.
#pragma once

#include "jit/control/closure.h"

namespace reel::deploy {

/// The row (`axis` -2) or column (-1) of each matrix at `position`, which is one number or one for
/// each.
Tensor line_at(const Tensor& x, const Tensor& position, int axis);

struct Pivoted {
  Tensor matrix;
  Tensor pivots;  ///< Along the first axis. Their product is the determinant.
};

/// Gauss-Jordan elimination with the largest pivots. The matrix is a⁻¹b, unless a pivot is 0.
Pivoted eliminate(const Tensor& a, const Tensor& b);
Pivoted eliminate(const Tensor& a);

/// The matrix is the lower factor, if all pivots are positive.
Pivoted cholesky_by_columns(const Tensor& a);

/// The outputs of `kDeterminant` or `kLogDeterminant`.
Tensors determinants(const Primitive& primitive, const Tensor& a);

}  // namespace reel::deploy
