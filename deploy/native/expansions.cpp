#include "deploy/native/expansions.h"

#include "deploy/matrix_loops.h"
#include "jit/control/effects.h"
#include "jit/control/rerun.h"
#include "jit/schedule/convolutions.h"
#include "lib/core/fail.h"
#include "lib/core/shapes.h"
#include "lib/ir/sizes.h"
#include "lib/ops/convolution.h"
#include "lib/ops/linalg.h"
#include "lib/ops/primitives.h"
#include "lib/ops/promotion.h"
#include "lib/ops/rules.h"
#include "lib/ops/scans.h"
#include "lib/ops/slices.h"
#include "lib/ops/sorting.h"
#include "reel/control_flow.h"
#include "reel/ops/creation.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/matmul.h"
#include "reel/ops/shape.h"

namespace reel::deploy {
namespace {

/// For `indices` that are known to be valid.
Tensor pick(const Tensor& x, const Tensor& indices, int axis) {
  const Tensor aligned = indices.rank() == x.rank() ? indices : broadcast_to(indices, [&] {
    Shape shape = indices.shape();
    while (std::ssize(shape) < x.rank()) shape.insert(shape.begin(), 1);
    return shape;
  }());
  return bind(kGather, x, cast(aligned, int64), {.ints = {x.rank() + axis}});
}

Tensor number(Dim size) { return cast(Tensor(size), int64); }

/// One product for each position in the window.
Tensor convolve(const Tensor& image, const Tensor& filter, const Ints& options,
                const Shape& shape) {
  if (!is_static(filter.shape()) || image.size(3).is_symbolic()) {
    fail("compile: a convolution needs a filter of a static shape, got {}", filter.spec());
  }
  if (filter.numel() == 0) return zeros(shape, image.dtype());
  const Dim inputs = filter.size(1), groups = image.size(3) / inputs;
  const std::array<std::pair<Dim, Dim>, 4> margins = {
      {{0, 0}, {options[1], options[1]}, {options[4], options[4]}, {0, 0}}};
  const Tensor padded = place_among_zeros(image, margins);
  const Dim places = product(shape, 0, 3);
  Tensor total;
  for (int64_t y = 0; y < filter.size(2); ++y) {
    for (int64_t x = 0; x < filter.size(3); ++x) {
      const Tensor pixels = slice_leading(
          padded, std::array{Stretch{0, shape[0]}, Stretch{y * options[2], shape[1], options[0]},
                             Stretch{x * options[5], shape[2], options[3]}});
      const Tensor taps = slice_axis(slice_axis(filter, 2, {y, 1}), 3, {x, 1});
      const Tensor term =
          matmul(transpose(reshape(pixels, {places, groups, inputs}), {1, 0, 2}),
                 moveaxis(reshape(taps, {groups, shape[3] / groups, inputs}), 1, 2));
      total = total.defined() ? total + term : term;
    }
  }
  return reshape(transpose(total, {1, 0, 2}), shape);
}

/// The other two primitives are gradients of the first, which is linear in each operand.
Tensors convolution(const Operation& operation) {
  const auto& [primitive, inputs, attributes] = operation;
  if (primitive.is(kConvolve))
    return {convolve(inputs[0], inputs[1], attributes.ints, attributes.dims)};
  const auto forward = [&](Inputs unknown) -> Tensors {
    const bool is_image = operation.primitive.is(kConvolveToImage);
    const Tensor& known = operation.inputs[0];
    return {convolve(is_image ? unknown[0] : known, is_image ? known : unknown[0],
                     operation.attributes.ints, operation.inputs[1].shape())};
  };
  const Tensors origin = {broadcast_zeros(attributes.dims, inputs[0].dtype())};
  return {or_zeros(pull_back_through(forward, origin, {true}, inputs.subspan(1))[0], origin[0])};
}

Tensors running_totals(const Operation& operation) {
  const DType dtype = operation.inputs[0].dtype(), wide = is_floating(dtype) ? float64 : dtype;
  const int64_t axis = operation.attributes.ints[0];
  Tensors lines;
  for (const Tensor& input : operation.inputs) lines.push_back(moveaxis(input, axis, 0));
  using State = std::array<Tensor, 3>;
  const auto step = [&](const State& state, const Tensors& slices) {
    const auto& [is_first, total, lost] = state;
    const Tensor term = cast(slices.back(), wide);
    const auto carry = [&](const Tensor& x) {
      return slices.size() == 1 ? x : x * cast(slices[0], wide);
    };
    const Tensor carried = carry(total), next = where(is_first, term, carried + term);
    if (dtype != float64) return std::pair{State{tensor(false), next, lost}, cast(next, dtype)};
    // Nothing is wider than float64, so what each addition rounds off is added up apart.
    const Tensor part = next - carried;
    const Tensor error = carry(lost) + ((carried - (next - part)) + (term - part));
    const Tensor kept = where(isfinite(error), error, 0);
    return std::pair{State{tensor(false), next, kept}, where(kept == 0, next, next + kept)};
  };
  const Tensor zero = zeros(Shape(lines[0].shape().begin() + 1, lines[0].shape().end()), wide);
  return {moveaxis(scan(step, State{tensor(true), zero, zero}, lines).second, 0, axis)};
}

/// Strictly, in this order.
Tensor precedes(const Tensor& a, const Tensor& b, SortOrder order) {
  Tensor by_value = order == SortOrder::ascending ? a < b : a > b;
  if (!is_floating(a.dtype())) return by_value;
  return by_value | (order == SortOrder::largest ? isnan(a) & !isnan(b) : isnan(b) & !isnan(a));
}

/// A bitonic network in which every comparison sorts forwards. Then places beyond the end, which
/// count as last, never move, so any length serves.
Tensors argsort(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  const auto order = static_cast<SortOrder>(operation.attributes.ints[0]);
  const Tensor length = number(x.size(-1)), places = positions_along(x, x.rank() - 1);
  using State = std::array<Tensor, 3>;
  const auto exchange = [&](const State& state) -> State {
    const auto& [block, distance, ranking] = state;
    const Tensor mirrored = places ^ where(distance == block, (2 * block) - 1, distance);
    const Tensor partners = where(mirrored < length, mirrored, places);
    const Tensor others = pick(ranking, partners, -1);
    const Tensor own = pick(x, ranking, -1), other = pick(x, others, -1);
    const Tensor is_ahead =
        precedes(own, other, order) | ((!precedes(other, own, order)) & (ranking < others));
    const Tensor is_done = distance == 1;
    return {where(is_done, 2 * block, block), where(is_done, 2 * block, distance >> 1),
            where(is_ahead == (places < partners), ranking, others)};
  };
  const State sorted = while_loop([&](const State& state) { return state[0] < length; }, exchange,
                                  State{number(1), number(1), broadcast_to(places, x.shape())});
  return {slice_axis(sorted[2], x.rank() - 1, {0, operation.attributes.dims[0]})};
}

/// Finds the count bit by bit, from the highest.
Tensors search_sorted(const Operation& operation) {
  const Tensor &sorted = operation.inputs[0], &values = operation.inputs[1];
  const Tensor length = number(sorted.size(-1));
  using State = std::pair<Tensor, Tensor>;
  const auto refine = [&](const State& state) {
    const auto& [step, count] = state;
    const Tensor reach = minimum(count + step, length), last = pick(sorted, reach - 1, -1);
    const Tensor counts = operation.attributes.ints[0] == 1
                              ? !precedes(values, last, SortOrder::ascending)
                              : precedes(last, values, SortOrder::ascending);
    return State{where(step == 1, 0, (step + 1) >> 1), where(counts, reach, count)};
  };
  return {while_loop([](const State& state) { return state.first > 0; }, refine,
                     State{length, zeros(values.shape(), int64)})
              .second};
}

void require(const Primitive& primitive, const Tensor& holds, std::string_view complaint) {
  check_range(cast(holds, int32), 1, 1, text("{}: a matrix {}", primitive.name, complaint));
}

Tensor finite_matrices(const Operation& operation) {
  const Tensor a = cast(operation.inputs[0], float64);
  require(operation.primitive, isfinite(a), "holds NaN or an infinity");
  return a;
}

Tensors solve(const Operation& operation) {
  const Tensor a = finite_matrices(operation);
  const Tensor identity = positions_along(a, a.rank() - 2) == positions_along(a, a.rank() - 1);
  const Tensor b =
      operation.inputs.size() == 2 ? operation.inputs[1] : broadcast_to(identity, a.shape());
  const auto [solution, pivots] = eliminate(a, cast(b, float64));
  require(operation.primitive, pivots != 0, "is singular");
  return {cast(solution, operation.inputs[0].dtype())};
}

Tensors determinant(const Operation& operation) {
  Tensors results = determinants(operation.primitive, finite_matrices(operation));
  for (Tensor& result : results) result = cast(result, operation.inputs[0].dtype());
  return results;
}

Tensors cholesky(const Operation& operation) {
  const auto [factor, pivots] = cholesky_by_columns(finite_matrices(operation));
  require(operation.primitive, pivots > 0, "is not positive definite");
  return {cast(factor, operation.inputs[0].dtype())};
}

}  // namespace

Expansion expansion_of(const Primitive& primitive) {
  const auto is_any = [&](std::initializer_list<const Primitive*> primitives) {
    return std::ranges::count(primitives, &primitive) > 0;
  };
  if (is_convolution(primitive)) return convolution;
  if (is_any({&kCumsum, &kRecurrence})) return running_totals;
  if (is_any({&kSolve, &kSolveTriangular, &kInverse})) return solve;
  if (is_any({&kDeterminant, &kLogDeterminant})) return determinant;
  if (primitive.is(kCholesky)) return cholesky;
  if (primitive.is(kArgsort)) return argsort;
  if (primitive.is(kSearchSorted)) return search_sorted;
  if (primitive.is(kPrint)) return [](const Operation&) { return Tensors(); };
  return nullptr;
}

}  // namespace reel::deploy
