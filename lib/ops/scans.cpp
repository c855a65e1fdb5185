// Running sums and products, and the product, whose derivatives are running products.
#include "lib/ops/scans.h"

#include "lib/core/shapes.h"
#include "lib/ir/interpreter.h"
#include "lib/ops/primitives.h"
#include "lib/ops/promotion.h"
#include "lib/ops/reduce.h"
#include "lib/ops/rules.h"
#include "lib/ops/slices.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/shape.h"

namespace reel {
namespace {

using detail::Axis;

void infer_scan(const Operation& operation, std::span<TensorSpec> outputs) {
  outputs[0] = TensorSpec(operation.inputs[0].shape(), operation.inputs[0].dtype());
}

/// `x` one place later along `axis`, after the value `first`.
Tensor delayed(const Tensor& x, int64_t axis, int first) {
  const Tensor head = broadcast_to(make_scalar(x.dtype(), first), with_size(x.shape(), axis, 1));
  return slice_axis(concat({head, x}, axis), axis, {0, x.shape()[axis]});
}

Tensor cumsum_vjp(const Backward& backward) {
  const Attributes& along = backward.operation.attributes;
  return flip(bind(kCumsum, flip(backward.cotangents[0], along.ints), along), along.ints);
}

Tensor recurrence_vjp(const Backward& backward) {
  const Attributes& along = backward.operation.attributes;
  const int64_t axis = along.ints[0];
  const Tensor factors = delayed(flip(backward.operation.inputs[0], axis), axis, 0);
  const Tensor by_b =
      flip(bind(kRecurrence, factors, flip(backward.cotangents[0], axis), along), axis);
  return backward.input == 1 ? by_b : by_b * delayed(backward.outputs[0], axis, 0);
}

void recurrence_jvp(const Operation& operation, Inputs outputs, Inputs tangents, Outputs results) {
  Tensor terms = tangents[1];
  if (tangents[0].defined()) {
    const Tensor by_a = tangents[0] * delayed(outputs[0], operation.attributes.ints[0], 0);
    terms = terms.defined() ? terms + by_a : by_a;
  }
  results[0] = bind(kRecurrence, operation.inputs[0], terms, operation.attributes);
}

Tensor running_product(const Tensor& x, int64_t axis) {
  const Tensor is_first = positions_along(x, axis) == 0;
  // Of the two zeros, only the negative one changes nothing that it is added to.
  return bind(kRecurrence, x, where(is_first, x, make_scalar(x.dtype(), -0.0)), {.ints = {axis}});
}

/// For each element, the product of the others along `axes`.
Tensor product_of_others(const Tensor& x, const Ints& axes) {
  const int64_t axis = axes.back();
  const Tensor before = running_product(delayed(x, axis, 1), axis);
  const Tensor after = flip(running_product(delayed(flip(x, axis), axis, 1), axis), axis);
  if (axes.size() == 1) return before * after;
  const Ints outer(axes.begin(), axes.end() - 1);
  return before * after * product_of_others(reduce(kProd, x, {axis}), outer);
}

Tensor prod_vjp(const Backward& backward) {
  const Operation& operation = backward.operation;
  return backward.cotangents[0] * product_of_others(operation.inputs[0], operation.attributes.ints);
}

void prod_jvp(const Operation& operation, Inputs /*outputs*/, Inputs tangents, Outputs results) {
  const Ints& axes = operation.attributes.ints;
  results[0] = reduce(kSum, tangents[0] * product_of_others(operation.inputs[0], axes), axes);
}

}  // namespace

const Primitive kCumsum = Rules{
    .name = "cumsum",
    .infer = infer_scan,
    .vjp = cumsum_vjp,
    .keeps = {kKeepsNothing},
    .jvp = linear_jvp,
    .batch = batch_along_axes,
};

const Primitive kRecurrence = Rules{
    .name = "recurrence",
    .infer = infer_scan,
    .vjp = recurrence_vjp,
    .keeps = {kKeepsFirst | kKeepsOutputs, kKeepsFirst},
    .jvp = recurrence_jvp,
    .batch = batch_along_axes,
};

const Primitive kProd = Rules{
    .name = "prod",
    .family = Family::reduction,
    .infer = infer_reduction,
    .vjp = prod_vjp,
    .keeps = {kKeepsFirst},
    .jvp = prod_jvp,
    .batch = batch_along_axes,
};

Tensor prod(const Tensor& x) { return prod(x, all_axes(x)); }

Tensor prod(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep) {
  const Ints along = sorted_axes("prod", axes, x);
  const DType dtype = total_dtype(x);
  return finish(as_dtype(reduce(kProd, widened(as_dtype(x, dtype)), along), dtype), along, keep);
}

Tensor cumsum(const Tensor& x) { return cumsum(flatten(x), 0); }

Tensor cumsum(const Tensor& x, Axis axis) {
  const int along = normalize_axis("cumsum", axis.value, x.spec());
  const DType dtype = total_dtype(x);
  return as_dtype(bind(kCumsum, widened(as_dtype(x, dtype)), {.ints = {along}}), dtype);
}

Tensor cumprod(const Tensor& x) { return cumprod(flatten(x), 0); }

Tensor cumprod(const Tensor& x, Axis axis) {
  const int along = normalize_axis("cumprod", axis.value, x.spec());
  const Tensor values = strong(x);
  const DType dtype = total_dtype(values);
  return as_dtype(running_product(widened(as_dtype(values, dtype)), along), dtype);
}

}  // namespace reel
