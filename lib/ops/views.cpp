// The primitives that show all of their input's elements in another arrangement.
#include "lib/core/fail.h"
#include "lib/core/shapes.h"
#include "lib/ir/interpreter.h"
#include "lib/ir/needs.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "lib/ops/unbroadcast.h"
#include "reel/ops/shape.h"

namespace reel {
namespace {

void infer_reshape(const Operation& operation, std::span<TensorSpec> outputs) {
  const TensorSpec& x = operation.inputs[0].spec();
  const Shape& shape = operation.attributes.dims;
  Needs()
      .equal(shape.numel(), x.shape.numel())
      .or_fail("reshape: the number of elements must stay the same, got {} and the shape {}", x,
               shape);
  outputs[0] = TensorSpec(shape, x.dtype);
}

/// The input falls into runs of axes that are evenly spaced in memory. A view exists if no output
/// axis straddles two runs. Sizes are only tested for equality, so they may be symbolic; the first
/// run has all the axes that are left, even if their product equals it only at run time.
bool view_reshape(const Attributes& attributes, const Shape& from, Layout& layout) {
  const Shape& to = attributes.dims;
  Shape strides(to.size(), 0);
  size_t source = from.numel() == 0 ? 0 : from.size();
  size_t target = to.size();
  while (source > 0) {
    if (from[--source] == 1) continue;
    const Dim stride = layout.strides[source];
    Dim run = from[source];
    while (source > 0 && (from[source - 1] == 1 || layout.strides[source - 1] == run * stride)) {
      run *= from[--source];
    }
    for (Dim covered = 1; covered != run; covered *= to[target]) {
      if (target == 0 && source == 0) break;
      if (target == 0) return false;
      strides[--target] = covered * stride;
    }
  }
  layout.strides = std::move(strides);
  return true;
}

void batch_reshape(const Operation& operation, const InputMask& /*batched*/, Dim size,
                   Outputs outputs) {
  outputs[0] = reshape(operation.inputs[0], prepend(size, operation.attributes.dims));
}

void infer_transpose(const Operation& operation, std::span<TensorSpec> outputs) {
  const TensorSpec& x = operation.inputs[0].spec();
  outputs[0] = TensorSpec(permuted(x.shape, operation.attributes.ints), x.dtype);
}

bool view_transpose(const Attributes& attributes, const Shape& /*from*/, Layout& layout) {
  layout.strides = permuted(layout.strides, attributes.ints);
  return true;
}

Tensor transpose_vjp(const Backward& backward) {
  const Ints& order = backward.operation.attributes.ints;
  Ints inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  return bind(kTranspose, backward.cotangents[0], {.ints = inverse});
}

void batch_transpose(const Operation& operation, const InputMask& /*batched*/, Dim /*size*/,
                     Outputs outputs) {
  Ints order = {0};
  for (const int64_t axis : operation.attributes.ints) order.push_back(axis + 1);
  outputs[0] = bind(kTranspose, operation.inputs[0], {.ints = order});
}

void infer_broadcast(const Operation& operation, std::span<TensorSpec> outputs) {
  const TensorSpec& x = operation.inputs[0].spec();
  const Shape& shape = operation.attributes.dims;
  Needs()
      .broadcasts_to(x.shape, shape)
      .or_fail(
          "broadcast_to: only new leading axes and those of size 1 can grow, got {} and the shape "
          "{}",
          x, shape);
  outputs[0] = TensorSpec(shape, x.dtype);
}

bool view_broadcast(const Attributes& attributes, const Shape& from, Layout& layout) {
  const Shape& to = attributes.dims;
  const size_t added = to.size() - from.size();
  Shape strides(to.size(), 0);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1 || to[added + axis] == 1) strides[added + axis] = layout.strides[axis];
  }
  layout.strides = std::move(strides);
  return true;
}

void batch_broadcast(const Operation& operation, const InputMask& /*batched*/, Dim size,
                     Outputs outputs) {
  const Shape shape = prepend(size, operation.attributes.dims);
  Shape aligned = operation.inputs[0].shape();
  while (aligned.size() < shape.size()) aligned.insert(aligned.begin() + 1, 1);
  outputs[0] = broadcast_to(reshape(operation.inputs[0], aligned), shape);
}

}  // namespace

const Primitive kReshape = Rules{
    .name = "reshape",
    .family = Family::movement,
    .infer = infer_reshape,
    .view = view_reshape,
    .vjp = [](const Backward& b) { return reshape(b.cotangents[0], b.spec.shape); },
    .keeps = {kKeepsNothing},
    .jvp = linear_jvp,
    .batch = batch_reshape,
};

const Primitive kTranspose = Rules{
    .name = "transpose",
    .family = Family::movement,
    .infer = infer_transpose,
    .view = view_transpose,
    .vjp = transpose_vjp,
    .keeps = {kKeepsNothing},
    .jvp = linear_jvp,
    .batch = batch_transpose,
};

const Primitive kBroadcast = Rules{
    .name = "broadcast",
    .family = Family::movement,
    .infer = infer_broadcast,
    .view = view_broadcast,
    .vjp = [](const Backward& b) { return sum_to_shape(b.cotangents[0], b.spec.shape); },
    .keeps = {kKeepsNothing},
    .jvp = linear_jvp,
    .batch = batch_broadcast,
};

const Primitive kStopGradient = Rules{
    .name = "stop_gradient",
    .family = Family::movement,
    .infer = [](const Operation& operation,
                std::span<TensorSpec> outputs) { outputs[0] = operation.inputs[0].spec(); },
    .view = [](const Attributes&, const Shape&, Layout&) { return true; },
    .batch = batch_along_axes,
};

}  // namespace reel
