// The primitives of linear algebra. Each takes float32 or float64 matrices on the last two axes,
// with equal leading sizes, and throws for the first one of its first input that is not finite or
// does not suit it. include/reel/linalg.h states the orders and signs of their results.
#pragma once

#include "lib/ir/primitive.h"

namespace reel {

/// (a [n, n], b [n, k]) to a⁻¹b.
extern const Primitive kSolve;
/// The same for an `a` that is zero below its diagonal if `ints` is `{1}`, and above it if `{0}`.
/// The cotangent of those zeros is arbitrary.
extern const Primitive kSolveTriangular;
/// [n, n] to [n, n].
extern const Primitive kInverse;
/// [n, n] to [].
extern const Primitive kDeterminant;
/// [n, n] to [n, n]: the determinant's gradient, which a singular matrix has too.
extern const Primitive kCofactors;
/// [n, n] to the determinant's sign [] and the logarithm of its magnitude []. The sign is 0 exactly
/// where `kInverse` would find the matrix singular.
extern const Primitive kLogDeterminant;
/// A symmetric [n, n] to its lower factor.
extern const Primitive kCholesky;
/// [m, n] to q [m, k] and r [k, n], where k is the lesser of m and n.
extern const Primitive kQr;
/// A symmetric [n, n] to values [n] and vectors [n, n].
extern const Primitive kEigh;
/// [m, n] to u [m, k], s [k] and v [n, k].
extern const Primitive kSvd;

}  // namespace reel
