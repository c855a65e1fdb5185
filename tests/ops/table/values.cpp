#include "tests/ops/table/values.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lib/core/storage.h"
#include "reel/reel.h"

namespace reel::table {
namespace {

static_assert(std::numeric_limits<Real>::digits >= 64);

struct Format {
  int digits;
  int highest_exponent;
};

Format format_of(DType dtype) {
  if (dtype == float16) return {11, 15};
  if (dtype == bfloat16) return {8, 127};
  return dtype == float32 ? Format{24, 127} : Format{53, 1023};
}

bool is_signed(DType dtype) {
  return dtype == int8 || dtype == int16 || dtype == int32 || dtype == int64;
}

Real modulus(DType dtype) { return std::ldexp(1.0L, static_cast<int>(8 * size_of(dtype))); }

bool is_constant_along(const Values& values, size_t axis) {
  bool constant = true;
  for_each_index(values.shape, [&](Index index) {
    const Real value = values[index];
    index[axis] = 0;
    constant &= values[index] == value && std::signbit(values[index]) == std::signbit(value);
  });
  return constant;
}

Ints strides_for(const Values& values, Memory memory) {
  const size_t rank = values.shape.size();
  Ints strides(rank);
  int64_t step = memory == Memory::gapped ? 2 : memory == Memory::reversed ? -1 : 1;
  for (size_t i = 0; i < rank; ++i) {
    const size_t axis = memory == Memory::column_major ? i : rank - 1 - i;
    if (memory == Memory::repeated && is_constant_along(values, axis)) continue;
    strides[axis] = step;
    step = (step * std::max<int64_t>(values.shape[axis], 1)) + (memory == Memory::gapped ? 1 : 0);
  }
  return strides;
}

template <class T>
Tensor tensor_of(const std::vector<Real>& elements, DType dtype) {
  return cast(from_vector(std::vector<T>(elements.begin(), elements.end())), dtype);
}

template <class T>
std::vector<Real> elements_as(const Tensor& x) {
  const std::vector<T> elements = x.to_vector<T>();
  return {elements.begin(), elements.end()};
}

}  // namespace

Real Values::operator[](const Index& index) const {
  const size_t skipped = index.size() - shape.size();
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    position = (position * shape[axis]) + (shape[axis] == 1 ? 0 : index[skipped + axis]);
  }
  return elements.at(position);
}

void for_each_index(const Sizes& shape, const std::function<void(const Index&)>& visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  Index index(shape.size());
  while (true) {
    visit(index);
    size_t axis = shape.size();
    for (; axis > 0 && ++index[axis - 1] == shape[axis - 1]; --axis) index[axis - 1] = 0;
    if (axis == 0) return;
  }
}

Values tabulate(const Sizes& shape, const std::function<Real(const Index&)>& element) {
  Values values{shape, {}};
  for_each_index(shape, [&](const Index& index) { values.elements.push_back(element(index)); });
  return values;
}

Sizes broadcast_sizes(const Sizes& a, const Sizes& b) {
  if (a.size() < b.size()) return broadcast_sizes(b, a);
  Sizes result = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    if (b[axis] != 1) result[a.size() - b.size() + axis] = b[axis];
  }
  return result;
}

uint64_t bits(Real integer) {
  return integer < 0 ? -static_cast<uint64_t>(-integer) : static_cast<uint64_t>(integer);
}

Real lowest(DType dtype) {
  if (is_floating(dtype)) return -highest(dtype);
  return is_signed(dtype) ? -modulus(dtype) / 2 : 0;
}

Real highest(DType dtype) {
  if (dtype == bool_) return 1;
  if (is_integer(dtype)) return lowest(dtype) + modulus(dtype) - 1;
  const auto [digits, exponent] = format_of(dtype);
  return std::ldexp(2 - std::ldexp(1.0L, 1 - digits), exponent);
}

Real spacing(DType dtype, Real x) {
  const auto [digits, exponent] = format_of(dtype);
  return std::ldexp(1.0L, std::clamp(std::ilogb(x), 1 - exponent, exponent) + 1 - digits);
}

Real stored_as(DType dtype, Real x) {
  if (dtype == bool_) return x != 0 ? 1 : 0;
  if (is_integer(dtype)) {
    const Real low_bits = bits(x) & (UINT64_MAX >> (64 - (8 * size_of(dtype))));
    return low_bits > highest(dtype) ? low_bits - modulus(dtype) : low_bits;
  }
  if (!std::isfinite(x)) return x;
  const Real rounded = std::nearbyint(x / spacing(dtype, x)) * spacing(dtype, x);
  return std::abs(rounded) > highest(dtype) ? x * INFINITY : rounded;
}

Tensor to_tensor(const Values& values, Memory memory) {
  const Ints strides = strides_for(values, memory);
  int64_t last = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    last += strides[axis] * std::max<int64_t>(values.shape[axis] - 1, 0);
  }
  const int64_t first = std::max<int64_t>(-last, 0);
  std::vector<Real> buffer(std::abs(last) + 1, 1);
  size_t position = 0;
  for_each_index(values.shape, [&](const Index& index) {
    int64_t offset = first;
    for (size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
    buffer[offset] = values.elements[position++];
  });
  const Tensor base = is_floating(values.dtype) ? tensor_of<double>(buffer, values.dtype)
                      : values.dtype == uint64  ? tensor_of<uint64_t>(buffer, values.dtype)
                                                : tensor_of<int64_t>(buffer, values.dtype);
  return make_view(base, TensorSpec(values.shape, values.dtype), strides, first);
}

Values to_values(const Tensor& x) {
  return {Sizes(x.shape().begin(), x.shape().end()),
          is_floating(x.dtype()) ? elements_as<double>(x)
          : x.dtype() == uint64  ? elements_as<uint64_t>(x)
                                 : elements_as<int64_t>(x),
          x.dtype()};
}

}  // namespace reel::table
