// The C++ type behind each dtype, and conversions between them. These define what `cast` means.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "reel/dtype.h"

namespace reel {

struct Float16 {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

constexpr bool is_signed_integer(DType dtype) { return dtype >= int8 && dtype <= int64; }

/// The range of an integer dtype or `bool_`.
constexpr int64_t lowest_integer(DType dtype) {
  return is_signed_integer(dtype) ? INT64_MIN >> (64 - (8 * size_of(dtype))) : 0;
}

constexpr uint64_t highest_integer(DType dtype) {
  if (dtype == bool_) return 1;
  return UINT64_MAX >> (64 - (8 * size_of(dtype)) + (is_signed_integer(dtype) ? 1 : 0));
}

// Kernels built for several instruction sets use the functions below. They are always inlined, so
// that the linker never picks one level's copy for another.

[[gnu::always_inline]] inline float widen(BFloat16 value) {
  return __builtin_bit_cast(float, uint32_t{value.bits} << 16);
}

[[gnu::always_inline]] inline float widen(Float16 value) {
  const uint32_t magnitude = value.bits & 0x7fffU;
  const uint32_t sign = uint32_t{value.bits & 0x8000U} << 16;
  uint32_t bits = (magnitude << 13) + (112U << 23);
  if (magnitude >= 0x7c00) bits += 112U << 23;
  if (magnitude < 0x400) {
    bits = __builtin_bit_cast(uint32_t, static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  }
  return __builtin_bit_cast(float, bits | sign);
}

/// Rounds to the nearest value, and ties to even.
template <Half T>
[[gnu::always_inline]] inline T narrow(float value) {
  const auto bits = __builtin_bit_cast(uint32_t, value);
  const uint32_t magnitude = bits & 0x7fffffffU;
  const bool is_nan = magnitude > 0x7f800000U;
  if constexpr (std::same_as<T, BFloat16>) {
    const uint32_t rounded = bits + 0x7fffU + ((bits >> 16) & 1U);
    return {static_cast<uint16_t>(is_nan ? 0x7fc0U : rounded >> 16)};
  } else {
    uint32_t result = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    if (magnitude < (113U << 23)) {
      // Adding a half aligns a subnormal result with the low bits, and rounds it.
      const float aligned = __builtin_bit_cast(float, magnitude) + 0.5F;
      result = __builtin_bit_cast(uint32_t, aligned) - (126U << 23);
    }
    if (magnitude >= (143U << 23)) result = is_nan ? 0x7e00U : 0x7c00U;
    return {static_cast<uint16_t>(result | ((bits >> 16) & 0x8000U))};
  }
}

/// Integers wrap. Floats saturate on the way to an integer, with 0 for NaN. Half types convert
/// through float32.
template <class To, class From>
[[gnu::always_inline]] inline To convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (Half<From>) {
    return convert<To>(widen(value));
  } else if constexpr (Half<To>) {
    return narrow<To>(static_cast<float>(value));
  } else if constexpr (std::floating_point<From> && detail::Integer<To>) {
    constexpr To kLowest = std::numeric_limits<To>::min();
    constexpr To kHighest = std::numeric_limits<To>::max();
    if (value >= static_cast<From>(kHighest)) return kHighest;
    if (value > static_cast<From>(kLowest)) return static_cast<To>(value);
    return __builtin_isnan(value) ? To{0} : kLowest;
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `visit.operator()<T>()` with the element type of `dtype`.
template <class Visit>
decltype(auto) with_element_type(DType dtype, Visit&& visit) {
  switch (dtype) {
    case bool_: return visit.template operator()<bool>();
    case uint8: return visit.template operator()<uint8_t>();
    case int8: return visit.template operator()<int8_t>();
    case int16: return visit.template operator()<int16_t>();
    case int32: return visit.template operator()<int32_t>();
    case int64: return visit.template operator()<int64_t>();
    case uint32: return visit.template operator()<uint32_t>();
    case uint64: return visit.template operator()<uint64_t>();
    case float16: return visit.template operator()<Float16>();
    case bfloat16: return visit.template operator()<BFloat16>();
    case float32: return visit.template operator()<float>();
    case float64: break;
  }
  return visit.template operator()<double>();
}

/// Converts one element.
void convert_element(void* to, DType to_dtype, const void* from, DType from_dtype);

template <detail::Number T>
T load_element(const void* from, DType dtype) {
  T value{};
  convert_element(&value, dtype_of<T>, from, dtype);
  return value;
}

}  // namespace reel
