// Convolutions as products, where ONNX's own operators do not serve.
#include "deploy/onnx/decompose.h"
#include "lib/core/shapes.h"
#include "lib/core/symbolic.h"
#include "lib/ops/convolution.h"
#include "lib/ops/gather.h"
#include "lib/ops/matrices.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "lib/ops/slices.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/matmul.h"
#include "reel/ops/shape.h"

namespace reel::deploy::onnx {
namespace {

/// The three arrays of a convolution, as the sides of one product for each group.
class Convolution {
 public:
  explicit Convolution(const Operation& operation) : ints_(operation.attributes.ints) {
    shapes_[output_role(operation.primitive)] = operation.attributes.dims;
    for (size_t i = 0; i < 2; ++i) {
      const ConvolutionRole role = input_role(operation.primitive, i);
      arrays_[role] = operation.inputs[i];
      shapes_[role] = operation.inputs[i].shape();
    }
  }

  bool is_empty() const {
    return std::ranges::any_of(shapes_, [](const Shape& shape) { return shape.numel() == 0; });
  }

  /// Conv and ConvTranspose take their sizes as attributes, and have kernels for float32.
  bool suits_operator(ConvolutionRole output) const {
    const bool fits =
        output == kFeatures || (output == kImage && ends_in_a_stride(0) && ends_in_a_stride(1));
    return fits && is_static(shapes_[kFilter]) && !shapes_[kImage][3].is_symbolic() &&
           arrays_[kFilter].dtype() == float32;
  }

  Tensor features() const {
    const Tensor rows = matmul(windows(), transposed(filter_rows()));
    return reshape(moveaxis(rows, 0, 1), shapes_[kFeatures]);
  }

  Tensor filter() const {
    return reshape(matmul(transposed(feature_rows()), windows()), shapes_[kFilter]);
  }

  Tensor image() const {
    const Shape& shape = shapes_[kImage];
    const Tensor parts = reshape(matmul(feature_rows(), filter_rows()),
                                 {groups(), shape[0], places(), shapes_[kFilter][1], area()});
    const Tensor updates =
        reshape(transpose(parts, {1, 2, 4, 0, 3}), {shape[0], places() * area(), shape[3]});
    const Tensor base = broadcast_zeros({shape[0], pixels() + 1, shape[3]}, updates.dtype());
    return reshape(slice_axis(add_at(base, positions(), updates, 1), 1, {0, pixels()}), shape);
  }

 private:
  Dim groups() const {
    const Dim channels = shapes_[kImage][3], each = shapes_[kFilter][1];
    return exact_quotient(channels, each).value_or(greater(channels / each, 1));
  }
  Dim pixels() const { return product(shapes_[kImage], 1, 3); }
  Dim places() const { return product(shapes_[kFeatures], 1, 3); }
  Dim area() const { return product(shapes_[kFilter], 2, 4); }

  /// Whether the image is known to end within a stride of its last window, as ConvTranspose needs.
  bool ends_in_a_stride(size_t axis) const {
    const Dim span = ((shapes_[kFilter][axis + 2] - 1) * ints_[(3 * axis) + 2]) + 1;
    const Dim beyond = shapes_[kImage][axis + 1] + ints_[(3 * axis) + 1] - span -
                       (shapes_[kFeatures][axis + 1] * ints_[3 * axis]);
    return !beyond.is_symbolic() && beyond < 0;
  }

  /// The pixel under each element of each window. One beyond the last stands for the padding.
  Tensor positions() const {
    const auto along = [&](size_t axis, const Shape& windows, const Shape& elements) {
      return (iota(windows) * ints_[3 * axis]) + (iota(elements) * ints_[(3 * axis) + 2]) -
             ints_[(3 * axis) + 1];
    };
    const Shape &features = shapes_[kFeatures], &filter = shapes_[kFilter];
    const Tensor row = along(0, {features[1], 1, 1, 1}, {filter[2], 1});
    const Tensor column = along(1, {features[2], 1, 1}, {filter[3]});
    const Tensor height = shapes_[kImage][1], width = shapes_[kImage][2];
    const Tensor inside = (row >= 0) & (row < height) & (column >= 0) & (column < width);
    return reshape(where(inside, (row * width) + column, height * width),
                   {1, places() * area(), 1});
  }

  /// [groups, batch · places, inputs of a group · area].
  Tensor windows() const {
    const Shape& shape = shapes_[kImage];
    const Tensor& image = arrays_[kImage];
    const Tensor row = concat({reshape(image, {shape[0], pixels(), shape[3]}),
                               broadcast_zeros({shape[0], 1, shape[3]}, image.dtype())},
                              1);
    const Dim count = shape[0] * places(), each = shapes_[kFilter][1];
    const Tensor taken = bind(kGather, row, positions(), Attributes{.ints = {1}});
    return reshape(transpose(reshape(taken, {count, area(), groups(), each}), {2, 0, 3, 1}),
                   {groups(), count, each * area()});
  }

  /// [groups, outputs of a group, inputs of a group · area].
  Tensor filter_rows() const {
    const Shape& shape = shapes_[kFilter];
    return reshape(arrays_[kFilter], {groups(), shape[0] / groups(), shape[1] * area()});
  }

  /// [groups, batch · places, outputs of a group].
  Tensor feature_rows() const {
    const Shape& shape = shapes_[kFeatures];
    return moveaxis(
        reshape(arrays_[kFeatures], {shape[0] * places(), groups(), shape[3] / groups()}), 1, 0);
  }

  Ints ints_;
  std::array<Tensor, 3> arrays_;
  std::array<Shape, 3> shapes_;
};

}  // namespace

Tensors decompose_convolution(const Operation& operation) {
  const Convolution convolution(operation);
  const ConvolutionRole output = output_role(operation.primitive);
  if (convolution.is_empty()) {
    return {broadcast_zeros(operation.attributes.dims, operation.inputs[0].dtype())};
  }
  if (convolution.suits_operator(output)) return {};
  if (output == kFeatures) return {convolution.features()};
  return {output == kImage ? convolution.image() : convolution.filter()};
}

}  // namespace reel::deploy::onnx
