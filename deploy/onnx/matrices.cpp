// Linear algebra in float64. Where reel would throw, a model can only give NaN.
#include <limits>

#include "deploy/matrix_loops.h"
#include "deploy/onnx/decompose.h"
#include "jit/control/branch.h"
#include "jit/control/loop.h"
#include "lib/ops/linalg.h"
#include "lib/ops/matrices.h"
#include "lib/ops/rules.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/reductions.h"
#include "reel/ops/shape.h"

namespace reel::deploy::onnx {
namespace {

using In = const Tensor&;

Tensor identity_like(In a) {
  return broadcast_to(cast(diagonal_mask(a.size(-1)), float64), a.shape());
}

Tensor solved(In a, In b) {
  const auto [solution, pivots] = eliminate(a, b);
  return where(as_matrices(sum(cast(pivots == 0, int32), 0) > 0),
               std::numeric_limits<double>::quiet_NaN(), solution);
}

Tensor substituted(In a, In b, bool is_upper) {
  const Tensor rows = iota({a.size(-1), 1});
  return run_loop({.length = a.size(-1), .reverse = is_upper}, Tensors{b},
                  Tensors{iota({a.size(-1)})}, [&](Inputs state, Inputs slices) {
                    const Tensor &rest = state[0], &at = slices[0];
                    const Tensor column = line_at(a, at, -1);
                    const Tensor known = line_at(rest, at, -2) / line_at(column, at, -2);
                    return Tensors{where(rows == at, known, rest - (column * known))};
                  })[0];
}

/// A singular matrix has no inverse, so each cofactor is then a determinant of its own.
Tensor cofactors(In a) {
  const Pivoted found = eliminate(a, identity_like(a));
  const Tensor totals = prod(found.pivots, 0);
  const auto branch = [&](bool is_singular) -> Tensors {
    if (!is_singular) return {as_matrices(totals) * transposed(found.matrix)};
    const Dim size = a.size(-1);
    const Tensor unit_rows = cast(iota({size, 1, 1}) == iota({size}), float64);
    const Tensor replaced = iota({size, 1, 1, 1}) == iota({size, 1});
    const Tensor matrices = where(replaced, unit_rows, expand_dims(expand_dims(a, -3), -3));
    return {prod(eliminate(matrices).pivots, 0)};
  };
  return bind_branch(sum(cast(totals == 0, int32)) > 0, close_branches(branch))[0];
}

Tensors factorized(const Primitive& primitive, const Attributes& attributes, In a, In b) {
  if (primitive.is(kSolve)) return {solved(a, b)};
  if (primitive.is(kSolveTriangular)) return {substituted(a, b, attributes.ints[0] == 1)};
  if (primitive.is(kInverse)) return {solved(a, identity_like(a))};
  if (primitive.is(kCofactors)) return {cofactors(a)};
  if (primitive.is(kCholesky)) return {cholesky_by_columns(a).matrix};
  return determinants(primitive, a);
}

}  // namespace

Tensors decompose_matrices(const Operation& operation) {
  const auto& [primitive, inputs, attributes] = operation;
  const std::array known = {&kSolve,    &kSolveTriangular, &kInverse,       &kCofactors,
                            &kCholesky, &kDeterminant,     &kLogDeterminant};
  if (std::ranges::count(known, &primitive) == 0) return {};
  Tensors results =
      factorized(primitive, attributes, cast(inputs[0], float64), cast(inputs.back(), float64));
  for (Tensor& result : results) result = cast(result, inputs[0].dtype());
  return results;
}

}  // namespace reel::deploy::onnx
