#include "backends/cpu/llvm/accumulator.h"

#include <array>

#include "backends/cpu/llvm/operations.h"
#include "lib/core/elements.h"
#include "lib/ops/primitives.h"

namespace reel::host {
namespace {

/// A float32 sum of more terms than this, one after another, would lose too many digits.
constexpr int64_t kMostFloatTerms = 256;

DType working_dtype(const Expr& reduction, Dim terms) {
  const bool is_long = terms.is_symbolic() || terms > kMostFloatTerms;
  return reduction.primitive->is(kSum) && reduction.dtype == float32 && is_long ? float64
                                                                                : reduction.dtype;
}

Value identity(const Primitive& reduction, DType dtype, llvm::Type* type) {
  if (reduction.is(kSum)) return llvm::Constant::getNullValue(type);
  if (reduction.is(kProd)) {
    return is_floating(dtype) ? llvm::ConstantFP::get(type, 1) : llvm::ConstantInt::get(type, 1);
  }
  if (is_floating(dtype)) return llvm::ConstantFP::getInfinity(type, reduction.is(kMax));
  if (reduction.is(kMin)) return llvm::ConstantInt::get(type, highest_integer(dtype));
  return llvm::ConstantInt::get(type, lowest_integer(dtype), is_signed_integer(dtype));
}

const Primitive& combiner(const Primitive& reduction) {
  if (reduction.is(kSum)) return kAdd;
  if (reduction.is(kProd)) return kMultiply;
  return reduction.is(kMax) ? kMaximum : kMinimum;
}

}  // namespace

Accumulator::Accumulator(Builder& b, const Expr& reduction, int width, Dim terms_in_a_lane)
    : b_(b),
      primitive_(&combiner(*reduction.primitive)),
      dtype_(reduction.dtype),
      working_dtype_(working_dtype(reduction, terms_in_a_lane)),
      type_(b.type(working_dtype_, width)),
      total_(b.local(type_)) {
  b.CreateStore(identity(*reduction.primitive, working_dtype_, type_), total_);
}

Value Accumulator::combine(Value next, Value total) {
  return emit_elementwise(b_, *primitive_, working_dtype_, std::array{next, total});
}

void Accumulator::add(Value value, const Lanes& lanes) {
  Value total = b_.CreateLoad(type_, total_);
  Value next = combine(b_.splat(emit_cast(b_, value, dtype_, working_dtype_), lanes.width), total);
  b_.CreateStore(lanes.mask != nullptr ? b_.CreateSelect(lanes.mask, next, total) : next, total_);
}

Value Accumulator::each_lane() {
  return emit_cast(b_, b_.CreateLoad(type_, total_), working_dtype_, dtype_);
}

Value Accumulator::all_lanes() {
  Value total = b_.CreateLoad(type_, total_);
  for (int half = Builder::width_of(total) / 2; half > 0; half /= 2) {
    Value low = b_.extract(total, 0, half);
    total = combine(b_.extract(total, half, half), low);
  }
  return emit_cast(b_, total, working_dtype_, dtype_);
}

}  // namespace reel::host
