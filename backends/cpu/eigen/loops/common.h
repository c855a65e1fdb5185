// What the sources of one level share.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/eigen/loops/loops.h"

namespace reel::host::REEL_LEVEL {

void add_elementary_loops(Loops& loops);
void add_reduction_loops(Loops& loops);
void add_product_loops(Loops& loops);

template <class... T>
struct Types {
  /// Calls `visit.operator()<T>()` for each.
  template <class Visit>
  static void for_each(const Visit& visit) {
    (visit.template operator()<T>(), ...);
  }

  template <class... More>
  using And = Types<T..., More...>;
};

using Floats = Types<float, double>;
using Integers = Types<uint8_t, int8_t, int16_t, int32_t, int64_t, uint32_t, uint64_t>;
using Numbers = Integers::And<float, double>;
using Everything = Numbers::And<bool>;

/// Compilers vectorize loops over bytes, but seldom loops over bools.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

/// An integer in a type whose arithmetic wraps: unsigned, and too wide to be promoted to `int`.
template <class T>
auto wrapping(T value) {
  return static_cast<std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>(value);
}

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(value);
  return false;
}

template <class T>
T larger(T a, T b) {
  return is_nan(a) ? a : (a > b ? a : b);
}

template <class T>
T smaller(T a, T b) {
  return is_nan(a) ? a : (a < b ? a : b);
}

template <class T>
using Column = Eigen::Array<T, Eigen::Dynamic, 1>;

template <class T>
Eigen::Map<Column<T>> array_at(T* data, int64_t count) {
  return {data, count};
}

template <class T>
Eigen::Map<const Column<T>> array_at(const T* data, int64_t count) {
  return {data, count};
}

}  // namespace reel::host::REEL_LEVEL
