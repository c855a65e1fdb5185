#include "deploy/onnx/layout.h"

#include <algorithm>

#include "lib/core/shapes.h"
#include "lib/ir/interpreter.h"
#include "lib/ops/primitives.h"

namespace reel::deploy::onnx {
namespace {

/// A larger constant is not written again in another shape.
constexpr int64_t kMostReshapedElements = 4096;

Shape with_rank(Shape shape, size_t rank) {
  while (shape.size() < rank) shape.insert(shape.begin(), 1);
  return shape;
}

bool is_line(const Value* x) {
  return std::ranges::count_if(x->shape, [](Dim size) { return size != 1; }) <= 1;
}

/// Whether every `dtype` comes back from `through` as it was.
bool survives(DType dtype, DType through) {
  if (dtype == bool_) return true;
  if (is_floating(through)) return size_of(through) > size_of(dtype);
  return is_integer(dtype) && is_integer(through) && size_of(through) >= size_of(dtype);
}

bool was_image(const Value* x) { return order_of(x) == kChannelsLast; }

}  // namespace

const Operator* made_by(const Value* x, std::string_view type) {
  return x->producer != nullptr && x->producer->type == type ? x->producer : nullptr;
}

Ints order_of(const Value* x) {
  const Operator* transpose = made_by(x, "Transpose");
  return transpose != nullptr ? std::get<Ints>(transpose->attributes[0].value) : Ints();
}

Edge unstretched(Edge x) { return made_by(x, "Expand") != nullptr ? x->producer->inputs[0] : x; }

Edge converted(Builder& builder, Edge x, DType dtype) {
  if (x->dtype == dtype) return x;
  // ONNX Runtime would drop such a pair itself, and then lose the value if a body reads it.
  if (const Operator* cast = made_by(x, "Cast");
      cast != nullptr && cast->inputs[0]->dtype == dtype && survives(dtype, x->dtype)) {
    return cast->inputs[0];
  }
  return builder.add({"Cast", {x}, {{"to", element_code(dtype)}}}, TensorSpec(x->shape, dtype));
}

Edge reshaped(Builder& builder, Edge x, const Shape& shape) {
  if (x->shape != shape && made_by(x, "Reshape") != nullptr) x = x->producer->inputs[0];
  if (x->shape == shape) return x;
  if (x->is_constant() && is_static(shape) && shape.numel() <= kMostReshapedElements) {
    return builder.constant(bind(kReshape, x->constant, {.dims = shape}));
  }
  if (unstretched(x)->rank() == 0 && shape.numel() != 1) {
    return stretched(builder, unstretched(x), shape);
  }
  Operator node{"Reshape", {x}};
  Shape wanted = shape;
  if (std::ranges::count(shape, Dim(0)) == 0 &&
      std::ranges::count_if(shape, &Dim::is_symbolic) <= 1) {
    std::ranges::replace_if(wanted, &Dim::is_symbolic, Dim(-1));
  } else {
    node.attributes.push_back({"allowzero", 1});
  }
  node.inputs.push_back(builder.sizes(wanted));
  return builder.add(std::move(node), TensorSpec(shape, x->dtype));
}

Edge transposed(Builder& builder, Edge x, Ints order) {
  if (const Ints earlier = order_of(x); !earlier.empty()) {
    for (int64_t& axis : order) axis = earlier[axis];
    x = x->producer->inputs[0];
  }
  if (std::ranges::is_sorted(order)) return x;
  const Shape shape = permuted(x->shape, order);
  if (unstretched(x)->rank() == 0) return stretched(builder, unstretched(x), shape);
  if (x->is_constant() && is_line(x)) return reshaped(builder, x, shape);
  return builder.add({"Transpose", {x}, {{"perm", order}}}, TensorSpec(shape, x->dtype));
}

Edge stretched(Builder& builder, Edge x, const Shape& shape) {
  if (x->shape == shape) return x;
  x = unstretched(x);
  // ONNX Runtime cannot expand bfloat16.
  Edge wide = x->dtype == bfloat16 ? converted(builder, x, float32) : x;
  Edge result =
      builder.add({"Expand", {wide, builder.sizes(shape)}}, TensorSpec(shape, wide->dtype));
  return converted(builder, result, x->dtype);
}

Edge flipped(Builder& builder, Edge x, const Ints& axes) {
  if (axes.empty()) return x;
  Edge back = builder.integers(Ints(axes.size(), -1));
  return builder.add(
      {"Slice",
       {x, back, builder.integers(Ints(axes.size(), INT64_MIN)), builder.integers(axes), back}},
      TensorSpec(x->shape, x->dtype));
}

/// A slice backwards would end at -1, which ONNX counts from the end. So it goes forwards and is
/// then flipped.
Edge sliced(Builder& builder, Edge x, const Shape& starts, const Shape& sizes, const Ints& steps) {
  if (unstretched(x)->rank() == 0) return stretched(builder, unstretched(x), sizes);
  Shape firsts, ends;
  Ints axes, strides, backwards;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (steps[axis] < 0 && sizes[axis] != 1) backwards.push_back(axis);
    if (sizes[axis] == x->shape[axis]) continue;
    const int64_t step = sizes[axis] == 1 ? 1 : steps[axis];
    axes.push_back(axis);
    strides.push_back(std::abs(step));
    firsts.push_back(step < 0 ? starts[axis] + ((sizes[axis] - 1) * step) : starts[axis]);
    ends.push_back(firsts.back() + (sizes[axis] * std::abs(step)));
  }
  if (!axes.empty()) {
    x = builder.add({"Slice",
                     {x, builder.sizes(firsts), builder.sizes(ends), builder.integers(axes),
                      builder.integers(strides)}},
                    TensorSpec(sizes, x->dtype));
  }
  return flipped(builder, x, backwards);
}

Edge zeros(Builder& builder, const TensorSpec& spec) {
  return stretched(builder, builder.number(spec.dtype, 0), spec.shape);
}

Edge elementwise(Builder& builder, Operator node, const TensorSpec& output) {
  size_t rank = 0;
  for (Edge& input : node.inputs) {
    input = unstretched(input);
    rank = std::max(rank, input->rank());
  }
  Shape shape(rank, 1);
  for (const Value* input : node.inputs) {
    for (size_t back = 1; back <= input->rank(); ++back) {
      if (input->shape[input->rank() - back] == 1) continue;
      shape[rank - back] = output.shape[output.shape.size() - back];
    }
  }

  const bool of_images =
      rank == kChannelsLast.size() && std::ranges::any_of(node.inputs, was_image) &&
      std::ranges::all_of(node.inputs, [](Edge x) { return was_image(x) || is_line(x); });
  if (of_images) {
    shape = permuted(shape, kChannelsFirst);
    for (Edge& x : node.inputs) {
      if (x->rank() == 0) continue;
      x = was_image(x) ? x->producer->inputs[0]
                       : reshaped(builder, x, permuted(with_rank(x->shape, rank), kChannelsFirst));
    }
  }
  Edge result = node.type == "Cast" ? converted(builder, node.inputs[0], output.dtype)
                                    : builder.add(std::move(node), TensorSpec(shape, output.dtype));
  if (of_images) result = transposed(builder, result, kChannelsLast);
  return stretched(builder, result, output.shape);
}

}  // namespace reel::deploy::onnx
