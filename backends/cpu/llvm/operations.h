// The elementwise primitives as instructions. Operands are scalars, or vectors of one width.
#pragma once

#include <span>

#include "backends/cpu/llvm/builder.h"

namespace reel::host {

/// `dtype` is that of the last operand. A primitive with no instructions here runs through its
/// eager loop, a vector at a time.
Value emit_elementwise(Builder& b, const Primitive& primitive, DType dtype,
                       std::span<const Value> operands);

Value call_eager_loop(Builder& b, const Primitive& primitive, DType dtype,
                      std::span<const Value> operands);

Value emit_cast(Builder& b, Value x, DType from, DType to);

/// The float32 functions that are worth inlining; null for any other.
Value emit_elementary(Builder& b, const Primitive& primitive, Value x);

}  // namespace reel::host
