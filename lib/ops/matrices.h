// What the operations on stacks of matrices, and their rules, have in common.
#pragma once

#include <array>
#include <string_view>

#include "lib/ir/interpreter.h"
#include "lib/ops/rules.h"

namespace reel {

/// The sizes of the stack `a`, followed by `sizes` in place of those of a matrix.
Shape stack_shape(const Tensor& a, const Shape& sizes = {});

Tensor transposed(const Tensor& a);
Tensor symmetric_part(const Tensor& a);

/// A bool matrix that is true on its diagonal.
Tensor diagonal_mask(Dim size);

/// Each number of the stack `x` as a 1 by 1 matrix.
Tensor as_matrices(const Tensor& x);

/// a⁻¹b by `kSolveTriangular`.
Tensor solve_lower(const Tensor& a, const Tensor& b);
Tensor solve_upper(const Tensor& a, const Tensor& b);

/// Both throw on behalf of `operation`.
void require_matrices(std::string_view operation, const Tensor& a);
void require_square(std::string_view operation, const Tensor& a);

/// The dtype of a result that depends on `a` alone.
DType result_dtype(const Tensor& a);
/// `a` as float32 or float64, on its way to a result of `dtype`.
Tensor computable(const Tensor& a, DType dtype);

/// The outputs of `primitive`, as `dtype`.
template <size_t kOutputs>
std::array<Tensor, kOutputs> bind_matrices(const Primitive& primitive, const Tensor& a,
                                           DType dtype) {
  std::array<Tensor, kOutputs> outputs;
  bind({primitive, {&a, 1}, kNoAttributes}, outputs);
  for (Tensor& output : outputs) output = as_dtype(output, dtype);
  return outputs;
}

/// The `batch` rule of a primitive that takes any leading axes.
void batch_stacks(const Operation& operation, const InputMask& batched, Dim size, Outputs outputs);

}  // namespace reel
