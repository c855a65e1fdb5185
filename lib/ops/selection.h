#pragma once

#include <string_view>

#include "reel/tensor.h"

namespace reel {

/// The row-major positions at which the bool `mask` is set, as int64. Throws on behalf of
/// `operation` if the mask has no values to read.
Tensor set_positions(std::string_view operation, const Tensor& mask);

}  // namespace reel
