// The error and gamma functions, on each element. Integers give float32.
#pragma once

#include "reel/tensor.h"

namespace reel {

/// The error function, and `1 - erf(x)` without cancellation.
Tensor erf(const Tensor& x);
Tensor erfc(const Tensor& x);

/// The inverse of `erf`: infinite at -1 and 1, and NaN beyond them.
Tensor erfinv(const Tensor& x);

/// The logarithm of the gamma function's magnitude.
Tensor lgamma(const Tensor& x);

/// The derivative of `lgamma`. It is NaN at the negative integers.
Tensor digamma(const Tensor& x);

/// The derivative of `digamma` of an order from 0 to 200.
Tensor polygamma(int order, const Tensor& x);

}  // namespace reel
