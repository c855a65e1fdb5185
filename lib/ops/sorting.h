// Ordering along the last axis, for every dtype. Results are int64, and both zeros are equal.
#pragma once

#include <cstdint>

#include "lib/ir/primitive.h"

namespace reel {

enum class SortOrder : uint8_t {
  ascending,   ///< NaN comes last.
  descending,  ///< NaN comes last.
  largest,     ///< Descending, but NaN comes first.
};

/// The positions of the first `dims[0]` elements in the `SortOrder` `ints[0]`. Ties keep their
/// order.
extern const Primitive kArgsort;

/// (sorted, values), of one dtype and with equal leading sizes: how many elements of the ascending
/// row come before each value. Equal ones count if `ints[0]` is 1.
extern const Primitive kSearchSorted;

}  // namespace reel
