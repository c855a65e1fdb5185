// Dtypes, integers, NaN and order.
#include "deploy/onnx/decompose.h"

#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "jit/control/loop.h"
#include "jit/passes/rewriting.h"
#include "jit/schedule/convolutions.h"
#include "lib/core/elements.h"
#include "lib/core/symbolic.h"
#include "lib/ops/gather.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "lib/ops/scans.h"
#include "lib/ops/slices.h"
#include "lib/ops/sorting.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/reductions.h"
#include "reel/ops/shape.h"

namespace reel::deploy::onnx {
namespace {

using Primitives = std::set<const Primitive*>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

const Primitives kOfAnyDType = {&kReshape,    &kTranspose,  &kBroadcast, &kSlice,      &kConcat,
                                &kGather,     &kScatter,    &kOverwrite, &kBitwiseAnd, &kBitwiseOr,
                                &kBitwiseXor, &kBitwiseNot, &kShiftLeft, &kShiftRight};
const Primitives kOrdering = {&kLess, &kLessEqual, &kMaximum, &kMinimum, &kMax,
                              &kMin,  &kArgmax,    &kArgmin,  &kArgsort, &kSearchSorted};

Tensor as(DType dtype, const Tensor& x) {
  return x.dtype() == dtype ? x : bind(kCast, x, {.dtype = dtype});
}

DType kernel_dtype(DType dtype) {
  if (is_floating(dtype)) return is_half(dtype) ? float32 : dtype;
  return size_of(dtype) < 4 || dtype == int32 ? int32 : int64;
}

Tensor saturating_cast(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  const DType dtype = operation.attributes.dtype;
  if (!is_floating(x.dtype()) || !is_integer(dtype)) return {};
  const Tensor lowest = make_scalar(dtype, lowest_integer(dtype));
  const Tensor highest = make_scalar(dtype, highest_integer(dtype));
  const Tensor low = make_scalar(x.dtype(), lowest_integer(dtype));
  const Tensor high = make_scalar(x.dtype(), highest_integer(dtype));
  const Tensor inside = as(dtype, where((x > low) & (x < high), x, 0));
  return where(x >= high, highest, where(x <= low, lowest, inside));
}

Tensor wrapped_indices(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  return where(x < 0, x + as(x.dtype(), Tensor(operation.attributes.dims[1] + 1)), x);
}

Tensor scaled(const Operation& operation) {
  const Tensor &g = operation.inputs[0], &d = operation.inputs[1];
  const bool is_plain =
      known_scalar(g).value_or(0) != 0 || std::isfinite(known_scalar(d).value_or(kInfinity));
  return is_plain ? g * d : where(g == 0, 0, g * d);
}

Tensor rectified(const Operation& operation) {
  return is_floating(operation.inputs[0].dtype()) ? Tensor() : maximum(operation.inputs[0], 0);
}

/// A processor traps on a division by 0, and on that of the least integer by -1.
Tensor safe_divisor(const Tensor& b) {
  return where(b.dtype() == uint64 ? b == 0 : (b == 0) | (b == -1), 1, b);
}

Tensor floored_remainder(const Operation& operation) {
  const Tensor &a = operation.inputs[0], &b = operation.inputs[1];
  if (!is_floating(a.dtype())) return bind(kRemainder, a, safe_divisor(b));
  const Tensor rest = bind(kRemainder, a, b);
  return where((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
}

Tensor floored_quotient(const Operation& operation) {
  const Tensor &a = operation.inputs[0], &b = operation.inputs[1];
  if (is_floating(a.dtype())) {
    // The remainder of the magnitudes is exact, where a floored one may be rounded.
    const Tensor rest = bind(kRemainder, abs(a), abs(b));
    const Tensor whole = round((abs(a) - rest) / abs(b));
    const Tensor below = -whole - as(a.dtype(), rest != 0);
    return where(b == 0, a / b, where((a < 0) ^ (b < 0), below, whole));
  }
  const Tensor divisor = safe_divisor(b);
  const Tensor whole = bind(kDivide, a, divisor);
  if (a.dtype() == uint64) return where(b == 0, 0, whole);
  const Tensor rounded_up = (whole * divisor != a) & ((a < 0) ^ (divisor < 0));
  return where(divisor == b, whole - as(a.dtype(), rounded_up), a * b);
}

/// ONNX shifts only unsigned integers, and leaves long shifts undefined.
Tensor shifted(const Operation& operation) {
  const DType dtype = operation.inputs[0].dtype();
  const Tensor x = as(int64, operation.inputs[0]), count = as(int64, operation.inputs[1]);
  const Tensor is_short = (count >= 0) & (count < 8 * size_of(dtype));
  const auto shift = [&](const Tensor& bits) {
    const Tensor by = as(uint64, where(is_short, count, 0));
    return where(is_short, as(int64, bind(operation.primitive, as(uint64, bits), by)), 0);
  };
  if (operation.primitive.is(kShiftLeft) || !is_signed_integer(dtype)) return as(dtype, shift(x));
  const Tensor sign = -as(int64, x < 0);
  return as(dtype, shift(x ^ sign) ^ sign);
}

/// A sum of magnitudes is NaN exactly where one of them is.
Tensor extreme(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  if (!is_floating(x.dtype())) return {};
  const Tensor total = bind(kSum, abs(x), operation.attributes);
  return where(isnan(total), total, bind(operation));
}

Tensor extreme_position(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  if (!is_floating(x.dtype())) return {};
  const Tensor is_nan = as(int32, isnan(x));
  return where(bind(kMax, is_nan, operation.attributes) == 1,
               bind(kArgmax, is_nan, operation.attributes), bind(operation));
}

/// ONNX Runtime reduces integers in floating point, which loses bits and does not wrap.
Tensor exact_total(const Operation& operation) {
  Tensor x = operation.inputs[0];
  if (is_floating(x.dtype())) return {};
  const bool adds = operation.primitive.is(kSum);
  const Tensor one = make_scalar(x.dtype(), 1);
  for (const int64_t along : operation.attributes.ints) {
    const int axis = static_cast<int>(along);
    const Tensor terms = moveaxis(x, axis, 0);
    const Shape rest = slice_spec(terms.spec()).shape;
    const Tensor total = adds ? bind(kMatmul, broadcast_to(one, {1, x.size(axis)}),
                                     reshaped(terms, {x.size(axis), rest.numel()}))
                              : run_loop({.length = x.size(axis)}, Tensors{broadcast_to(one, rest)},
                                         Tensors{terms}, [](Inputs state, Inputs slices) {
                                           return Tensors{state[0] * slices[0]};
                                         })[0];
    x = reshaped(total, with_size(x.shape(), axis, 1));
  }
  return x;
}

/// Each element of a stepped axis gets the zeros that follow it.
Tensor padded_with_steps(const Operation& operation) {
  Tensor x = operation.inputs[0];
  const int rank = x.rank();
  Attributes plain = operation.attributes;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t step = std::exchange(plain.ints[axis], 1);
    if (step == 1 || x.size(axis) == 1) continue;
    const Tensor column = expand_dims(x, axis + 1);
    Attributes spread{.ints = Ints(rank + 1, 1), .dims = Shape(rank + 1, 0)};
    for (const Dim size : with_size(column.shape(), axis + 1, step)) spread.dims.push_back(size);
    const Dim room = greater(plain.dims[rank + axis] - plain.dims[axis], 0);
    x = slice_axis(flatten(bind(kPad, column, spread), axis, axis + 1), axis,
                   {0, lesser(x.size(axis) * step, room)});
  }
  return plain == operation.attributes ? Tensor() : bind(kPad, x, plain);
}

Tensor running_sum(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  if (x.dtype() != float32) return {};
  return as(float32, bind(kCumsum, as(float64, x), operation.attributes));
}

Tensor recurrence(const Operation& operation) {
  const int axis = static_cast<int>(operation.attributes.ints[0]);
  const DType dtype = operation.inputs[0].dtype(), wide = is_floating(dtype) ? float64 : dtype;
  const Tensor a = moveaxis(as(wide, operation.inputs[0]), axis, 0);
  const Tensor b = moveaxis(as(wide, operation.inputs[1]), axis, 0);
  const Tensor is_first = iota(with_size(Shape(a.rank(), 1), 0, a.size(0))) == 0;
  const Tensors results =
      run_loop({.length = a.size(0)}, Tensors{broadcast_zeros(slice_spec(b.spec()).shape, wide)},
               Tensors{where(is_first, 0, a), b}, [](Inputs state, Inputs slices) {
                 const Tensor next = (slices[0] * state[0]) + slices[1];
                 return Tensors{next, next};
               });
  return as(dtype, moveaxis(results[1], 0, axis));
}

/// TopK keeps the order of ties, and knows nothing of NaN.
Tensor sorted_positions(const Operation& operation) {
  const Tensor& x = operation.inputs[0];
  if (!is_floating(x.dtype())) return {};
  const auto order = static_cast<SortOrder>(operation.attributes.ints[0]);
  const double beyond = order == SortOrder::descending ? -kInfinity : kInfinity;
  if (x.dtype() == float32) {
    const double largest = std::numeric_limits<double>::max();
    const Tensor keys = where(isnan(x), beyond, clip(as(float64, x), -largest, largest));
    return bind(kArgsort, keys, operation.attributes);
  }
  const Attributes along{.ints = {x.rank() - 1}};
  const Tensor by_number = bind(kArgsort, where(isnan(x), beyond, x),
                                {.ints = operation.attributes.ints, .dims = {x.size(-1)}});
  const Tensor ranks = as(int32, bind(kGather, isnan(x), by_number, along)) * (beyond > 0 ? 1 : -1);
  return bind(kGather, by_number, bind(kArgsort, ranks, operation.attributes), along);
}

/// Bisects all ranges together, for as long as the longest can take.
Tensor searched(const Operation& operation) {
  const Tensor &sorted = operation.inputs[0], &values = operation.inputs[1];
  const int axis = sorted.rank() - 1;
  // A finished search may look one beyond the end.
  const Tensor row =
      concat({sorted, broadcast_zeros(with_size(sorted.shape(), axis, 1), sorted.dtype())}, axis);
  const auto halved = [](const Tensor& x) { return bind(kDivide, x, make_scalar(int64, 2)); };
  const Tensor length = make_scalar(int64, 0) + Tensor(sorted.size(axis));
  const Tensors start = {length > 0, length, broadcast_zeros(values.shape(), int64),
                         broadcast_to(length, values.shape())};
  return run_loop({}, start, {}, [&](Inputs state, Inputs) {
    const Tensor span = halved(state[1]), &low = state[2], &high = state[3];
    const Tensor middle = halved(low + high);
    const Tensor met = bind(kGather, row, middle, Attributes{.ints = {axis}});
    const Tensor precedes = operation.attributes.ints[0] == 1
                                ? (met <= values) | isnan(values)
                                : (met < values) | (isnan(values) & ~isnan(met));
    return Tensors{span > 0, span, where(precedes & (low < high), middle + 1, low),
                   where(precedes, high, middle)};
  })[2];
}

const std::map<const Primitive*, Tensor (*)(const Operation&)> kRules = {
    {&kCast, saturating_cast},
    {&kCheck, wrapped_indices},
    {&kScale, scaled},
    {&kRelu, rectified},
    {&kRemainder, floored_remainder},
    {&kFloorDivide, floored_quotient},
    {&kShiftLeft, shifted},
    {&kShiftRight, shifted},
    {&kSum, exact_total},
    {&kProd, exact_total},
    {&kMax, extreme},
    {&kMin, extreme},
    {&kArgmax, extreme_position},
    {&kArgmin, extreme_position},
    {&kPad, padded_with_steps},
    {&kCumsum, running_sum},
    {&kRecurrence, recurrence},
    {&kArgsort, sorted_positions},
    {&kSearchSorted, searched},
};

}  // namespace

Tensors in_kernel_dtypes(const Operation& operation) {
  const auto& [primitive, inputs, attributes] = operation;
  if (inputs.empty() || kOfAnyDType.contains(&primitive)) return {};
  const DType dtype = inputs.back().dtype(), wide = kernel_dtype(dtype);
  if (primitive.is(kCast)) {
    const bool is_direct = dtype == float32 || attributes.dtype == float32 ||
                           (!is_half(dtype) && !is_half(attributes.dtype));
    return is_direct ? Tensors() : Tensors{as(attributes.dtype, as(float32, inputs[0]))};
  }
  const bool divides =
      primitive.is(kFloorDivide) || primitive.is(kRemainder) || primitive.is(kDivide);
  if (wide == dtype || (dtype == uint64 && divides)) return {};
  if (dtype == uint64 && (primitive.is(kAbs) || primitive.is(kRelu))) return {inputs[0]};

  // As an int64, a uint64 has the right bits. Without the top one flipped it has the wrong order.
  const auto in_order = [&](const Tensor& x) {
    return dtype == uint64 && kOrdering.contains(&primitive) ? x ^ INT64_MIN : x;
  };
  Tensors widened = to_vector(inputs);
  for (size_t i = primitive.is(kSelect) ? 1 : 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype() == dtype) widened[i] = in_order(as(wide, inputs[i]));
  }
  TensorSpec output;
  infer_outputs(operation, {&output, 1});
  const Tensor result = bind({primitive, widened, attributes});
  return {as(output.dtype, output.dtype == dtype ? in_order(result) : result)};
}

Tensors decompose(const Operation& operation) {
  const Primitive& primitive = operation.primitive;
  Tensor result;
  if (const auto rule = kRules.find(&primitive); rule != kRules.end()) {
    result = rule->second(operation);
  } else if (primitive.family == Family::elementwise) {
    result = decompose_elementary(operation);
    if (!result.defined()) result = decompose_special(operation);
  } else if (is_convolution(primitive)) {
    return decompose_convolution(operation);
  } else {
    return decompose_matrices(operation);
  }
  return result.defined() ? Tensors{result} : Tensors();
}

}  // namespace reel::deploy::onnx
