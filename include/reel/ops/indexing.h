// Reading and replacing elements at positions that are tensors. Every index is checked, in compiled
// code too, and a negative one counts from the end.
#pragma once

#include "reel/tensor.h"

namespace reel {

/// The elements at `indices` along `axis`, which the axes of `indices` replace. With no axis, it
/// indexes the flattened tensor.
Tensor take(const Tensor& x, const Tensor& indices);
Tensor take(const Tensor& x, const Tensor& indices, detail::Axis axis);

/// For axis 1, `result[i, j] = x[i, indices[i, j]]`. Both have one rank, and their other axes
/// broadcast.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, detail::Axis axis);

/// `x` with `updates` written over, or added to, the elements that `take_along_axis` would read.
/// `updates` broadcasts. Of several writes to one element, the last wins.
Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, detail::Axis axis);
Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates,
                   detail::Axis axis);

/// The `size` positions of `axis` from the scalar `start` on. They must all exist.
Tensor dynamic_slice(const Tensor& x, const Tensor& start, Dim size, detail::Axis axis = 0);

/// `x` with `part` in place of the positions of `axis` from the scalar `start` on.
Tensor dynamic_update(const Tensor& x, const Tensor& start, const Tensor& part,
                      detail::Axis axis = 0);

/// Adds a last axis that is 1 at each label and 0 elsewhere. Labels lie in [0, classes).
Tensor one_hot(const Tensor& labels, Dim classes, DType dtype = float32);

}  // namespace reel
