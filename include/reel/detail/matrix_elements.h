#pragma once

#include <cstdint>

#include "reel/tensor.h"

namespace reel::detail {

/// A tensor of rank 1 or 2 as a matrix. Its strides count elements, and are positive.
struct MatrixElements {
  Tensor owner;
  const void* data;
  int64_t rows, columns, row_stride, column_stride;
};

/// Throws on behalf of `operation` if `x` has another dtype, unless it `converts`.
MatrixElements matrix_elements(const char* operation, const Tensor& x, DType dtype, bool converts);

}  // namespace reel::detail
