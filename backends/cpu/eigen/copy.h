// Moving elements between strided arrays. Only their size matters, not their dtype.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/core/storage.h"

namespace reel::host {

/// Strides in elements.
struct Steps {
  int64_t row, column;
};

/// Copies a rectangle on the calling thread.
void copy_rectangle(void* to, Steps to_steps, const void* from, Steps from_steps, int64_t rows,
                    int64_t columns, int64_t element_size);

/// Copies `from` to the elements of the same shape that have `strides` from `to`.
void copy_array(std::byte* to, const Ints& strides, const Array& from);

/// Whether neighbours in memory lie along an outer axis, so that row-major order is a slow walk.
bool is_transposed(const Array& array);

/// Calls `visit.operator()<T>()` with the unsigned type of `size` bytes.
template <class Visit>
void with_unsigned_type(int64_t size, const Visit& visit) {
  switch (size) {
    case 1: return visit.template operator()<uint8_t>();
    case 2: return visit.template operator()<uint16_t>();
    case 4: return visit.template operator()<uint32_t>();
    default: return visit.template operator()<uint64_t>();
  }
}

}  // namespace reel::host
