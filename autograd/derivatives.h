// What the transforms share: how derivatives are handed in and out.
#pragma once

#include <string_view>

#include "reel/tensor.h"

namespace reel {

/// A tangent or cotangent that the user gave for a value of `spec`, in that value's dtype. A C++
/// number fills it.
Tensor as_derivative(std::string_view operation, const Tensor& given, const TensorSpec& spec);

/// A derivative for the user: zeros in place of nothing, and never weak.
Tensor derivative_or_zeros(const Tensor& derivative, const TensorSpec& spec);

}  // namespace reel
