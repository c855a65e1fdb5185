// Reductions run over all axes, or over one or a list of them: `sum(x)`, `sum(x, 0)`,
// `sum(x, {0, 1}, keepdims)`. Half types accumulate in float32.
#pragma once

#include "reel/ops/elementwise.h"
#include "reel/tensor.h"

namespace reel {

namespace detail {

enum class KeepDims : bool { no, yes };

template <class T>
concept NumberOrDim = Number<T> || std::same_as<T, Dim>;

}  // namespace detail

/// Leaves the reduced axes in the result, with size 1.
inline constexpr detail::KeepDims keepdims = detail::KeepDims::yes;

/// Booleans and integers sum to int64, except that uint64 stays. An empty sum is 0.
Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});

/// Integers give float32. An empty mean is NaN.
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});

/// The mean squared deviation from the mean, as NumPy's: it divides by n, not by n - 1.
Tensor var(const Tensor& x);
Tensor var(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});

/// NaN wins, ties share the gradient equally, and an empty axis throws.
Tensor max(const Tensor& x);
Tensor max(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});
Tensor min(const Tensor& x);
Tensor min(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});

/// These would read the second number as an axis. For numbers use `std::max` and `std::min`, and
/// for two tensors `maximum` and `minimum`.
template <detail::NumberOrDim A, class B>
void max(const A&, const B&) = delete;
template <detail::NumberOrDim A, class B>
void min(const A&, const B&) = delete;
template <detail::TensorLike T>
void max(const T&, const T&) = delete;
template <detail::TensorLike T>
void min(const T&, const T&) = delete;

/// The int64 position of the first extreme, or of the first NaN. With no axis, it counts through
/// the flattened tensor.
Tensor argmax(const Tensor& x);
Tensor argmax(const Tensor& x, detail::Axis axis, detail::KeepDims keep = {});
Tensor argmin(const Tensor& x);
Tensor argmin(const Tensor& x, detail::Axis axis, detail::KeepDims keep = {});

/// Whether any element, or every element, is nonzero. Of no elements, `any` is false and `all`
/// true.
Tensor any(const Tensor& x);
Tensor any(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});
Tensor all(const Tensor& x);
Tensor all(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});

/// `log(sum(exp(x)))` without overflow. A row that is empty or all -inf gives -inf, with zero
/// gradients.
Tensor logsumexp(const Tensor& x);
Tensor logsumexp(const Tensor& x, const detail::Axes& axes, detail::KeepDims keep = {});

/// `exp(x) / sum(exp(x))` without overflow, and its logarithm. A row of only -inf has the softmax
/// 0.
Tensor softmax(const Tensor& x, const detail::Axes& axes = -1);
Tensor log_softmax(const Tensor& x, const detail::Axes& axes = -1);

}  // namespace reel
