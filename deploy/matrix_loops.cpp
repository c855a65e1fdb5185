#include "deploy/matrix_loops.h"

#include "jit/control/loop.h"
#include "lib/ops/linalg.h"
#include "lib/ops/matrices.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "lib/ops/slices.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/reductions.h"
#include "reel/ops/shape.h"

namespace reel::deploy {

Tensor line_at(const Tensor& x, const Tensor& position, int axis) {
  const Tensor indices = position.rank() == 0 ? reshape(position, Shape(x.rank(), 1)) : position;
  return bind(kGather, x, indices, Attributes{.ints = {x.rank() + axis}});
}

Pivoted eliminate(const Tensor& a, const Tensor& b) {
  const Dim size = a.size(-1);
  const Tensor rows = iota({size, 1});
  const Tensors results = run_loop(
      {.length = size}, Tensors{concat({a, b}, -1)}, Tensors{iota({size})},
      [&](Inputs state, Inputs slices) {
        const Tensor &system = state[0], &at = slices[0];
        const Tensor sizes = where(rows < at, -1, abs(line_at(system, at, -1)));
        const Tensor best = bind(kArgmax, sizes, {.ints = {a.rank() - 2}});
        const Tensor chosen = line_at(system, best, -2), pivot = line_at(chosen, at, -1);
        const Tensor swapped = where(rows == best, line_at(system, at, -2), system);
        const Tensor unit = where(pivot == 0, 0, chosen / pivot);
        return Tensors{where(rows == at, unit, swapped - (line_at(swapped, at, -1) * unit)),
                       reshape(where(best == at, pivot, -pivot), stack_shape(a))};
      });
  return {slice_axis(results[0], a.rank() - 1, {size, b.size(-1)}), results[1]};
}

Pivoted eliminate(const Tensor& a) { return eliminate(a, slice_axis(a, a.rank() - 1, {0, 0})); }

// Each step takes one column of the factor out of what is left of the matrix.
Pivoted cholesky_by_columns(const Tensor& a) {
  const Dim size = a.size(-1);
  const Tensor rows = iota({size, 1});
  const Tensors results = run_loop(
      {.length = size}, Tensors{a}, Tensors{iota({size})}, [&](Inputs state, Inputs slices) {
        const Tensor &rest = state[0], &at = slices[0];
        const Tensor entries = line_at(rest, at, -1), pivot = line_at(entries, at, -2);
        const Tensor column = where(rows < at, 0, entries / sqrt(pivot));
        return Tensors{rest - (column * transposed(column)), squeeze(column, -1),
                       reshape(pivot, stack_shape(a))};
      });
  return {moveaxis(results[1], 0, -1), results[2]};
}

Tensors determinants(const Primitive& primitive, const Tensor& a) {
  const Tensor pivots = eliminate(a).pivots;
  if (primitive.is(kDeterminant)) return {prod(pivots, 0)};
  return {prod(sign(pivots), 0), sum(log(abs(pivots)), 0)};
}

}  // namespace reel::deploy
