// Rules about shapes and axes that many operations share. Each throws on behalf of `operation`.
#pragma once

#include <string_view>

#include "lib/core/storage.h"

namespace reel {

/// `axis` counted from the front.
int normalize_axis(std::string_view operation, int64_t axis, const TensorSpec& spec);
/// For an axis of a result whose rank is `rank`.
int normalize_axis(std::string_view operation, int64_t axis, int rank);
/// Counted from the front, in the order given. None may repeat.
Ints normalize_axes(std::string_view operation, const Ints& axes, const TensorSpec& spec);

bool is_static(const Shape& shape);

/// The product of the sizes of the axes from `first` up to `last`.
Dim product(const Shape& shape, size_t first, size_t last);

/// Its axis `i` is the axis `order[i]` of `shape`.
Shape permuted(const Shape& shape, const Ints& order);

}  // namespace reel
