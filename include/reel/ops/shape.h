// Rearranging elements. Eagerly all but `concat` and `stack` give views where the layout allows.
#pragma once

#include <vector>

#include "reel/tensor.h"

namespace reel {

/// The same elements in row-major order. One size may be -1, which stands for what is left.
Tensor reshape(const Tensor& x, const Shape& shape);

/// Joins the axes from `first` to `last`, inclusive, into one.
Tensor flatten(const Tensor& x, detail::Axis first = 0, detail::Axis last = -1);

/// Removes all axes of size 1, or the given ones, which must have size 1.
Tensor squeeze(const Tensor& x);
Tensor squeeze(const Tensor& x, const detail::Axes& axes);

/// Adds axes of size 1, at these positions of the result.
Tensor expand_dims(const Tensor& x, const detail::Axes& axes);

/// Reverses the axes, or puts them in `order`.
Tensor transpose(const Tensor& x);
Tensor transpose(const Tensor& x, const detail::Axes& order);

/// Moves one axis, and keeps the others in their order.
Tensor moveaxis(const Tensor& x, detail::Axis source, detail::Axis destination);

/// Repeats `x` along new leading axes and its axes of size 1.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// Joins tensors along an axis that they have, promoting them to one dtype.
Tensor concat(const std::vector<Tensor>& tensors, detail::Axis axis = 0);

/// Joins tensors of one shape along a new axis.
Tensor stack(const std::vector<Tensor>& tensors, detail::Axis axis = 0);

/// Cuts an axis into `parts` equal pieces.
std::vector<Tensor> split(const Tensor& x, int64_t parts, detail::Axis axis = 0);

/// Cuts an axis before each of `positions`, as NumPy does: `{2, 5}` gives `:2`, `2:5` and `5:`.
std::vector<Tensor> split(const Tensor& x, std::initializer_list<Dim> positions,
                          detail::Axis axis = 0);

/// The value of `x`, through which no derivative passes.
Tensor stop_gradient(const Tensor& x);

}  // namespace reel
