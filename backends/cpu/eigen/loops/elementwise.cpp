// Arithmetic, logic and casts. lib/ops/primitives.h is the contract.
#include <cmath>
#include <type_traits>

#include "backends/cpu/eigen/loops/table.h"
#include "lib/core/elements.h"
#include "lib/ops/primitives.h"

namespace reel::host::REEL_LEVEL {
namespace {

template <class T>
struct Division {
  T quotient, remainder;
};

/// Python's `divmod`.
template <std::floating_point T>
Division<T> floored_division(T a, T b) {
  const T truncated = std::fmod(a, b);
  if (b == 0) return {a / b, truncated};
  const bool borrows = truncated != 0 && (truncated < 0) != (b < 0);
  const T remainder =
      truncated == 0 ? std::copysign(T{0}, b) : (borrows ? truncated + b : truncated);
  // This is a whole number but for its rounding.
  const T quotient = ((a - truncated) / b) - (borrows ? 1 : 0);
  if (quotient == 0) return {std::copysign(T{0}, a / b), remainder};
  const T whole = std::floor(quotient);
  return {quotient - whole > T{0.5} ? whole + 1 : whole, remainder};
}

template <std::integral T>
Division<T> floored_division(T a, T b) {
  if (b == 0) return {0, 0};
  if constexpr (std::is_signed_v<T>) {
    // The processor traps on the lowest value divided by -1.
    if (b == -1) return {static_cast<T>(-wrapping(a)), 0};
    if (a % b != 0 && (a < 0) != (b < 0)) {
      return {static_cast<T>((a / b) - 1), static_cast<T>((a % b) + b)};
    }
  }
  return {static_cast<T>(a / b), static_cast<T>(a % b)};
}

template <class T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

/// As an unsigned number, a negative count is too large as well.
template <class T>
bool shifts_all_out(T count) {
  return wrapping(count) >= 8 * sizeof(T);
}

template <class T>
T shift_right(T x, T count) {
  if (shifts_all_out(count)) return static_cast<T>(is_negative(x) ? -1 : 0);
  return static_cast<T>(x >> count);
}

uint64_t philox(uint64_t key, uint64_t draw, uint64_t index) {
  const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  const auto high = [](uint64_t x) { return static_cast<uint32_t>(x >> 32); };
  uint32_t words[] = {low(index), high(index), low(draw), high(draw)};
#pragma GCC unroll 10
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * words[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * words[2];
    words[0] = high(second) ^ words[1] ^ (low(key) + (round * 0x9E3779B9U));
    words[1] = low(second);
    words[2] = high(first) ^ words[3] ^ (high(key) + (round * 0xBB67AE85U));
    words[3] = low(first);
  }
  return words[0] | (uint64_t{words[1]} << 32);
}

void add_arithmetic(Table& table) {
  table.arrays(kAdd, [](const auto& a, const auto& b) { return a + b; });
  table.arrays(kSubtract, [](const auto& a, const auto& b) { return a - b; });
  table.arrays(kMultiply, [](const auto& a, const auto& b) { return a * b; });
  table.arrays(kDivide, [](const auto& a, const auto& b) { return a / b; });
  // Eigen 3.4 negates by subtracting from zero, which loses the sign of a zero.
  table.elements<Floats>(kNegate, [](auto x) { return -x; });
  table.elements<Floats>(kAbs, [](auto x) { return std::abs(x); });
  table.elements<Floats>(kFloor, [](auto x) { return std::floor(x); });
  table.elements<Floats>(kCeil, [](auto x) { return std::ceil(x); });
  table.elements<Floats>(kTrunc, [](auto x) { return std::trunc(x); });
  table.elements<Floats>(kRound, [](auto x) { return std::rint(x); });
  table.elements<Floats>(kSqrt, [](auto x) { return std::sqrt(x); }, 2);
  table.elements<Floats>(kScale, [](auto g, auto d) { return g == 0 ? 0 : g * d; });

  table.elements<Integers>(kAdd, [](auto a, auto b) { return wrapping(a) + wrapping(b); });
  table.elements<Integers>(kSubtract, [](auto a, auto b) { return wrapping(a) - wrapping(b); });
  table.elements<Integers>(kMultiply, [](auto a, auto b) { return wrapping(a) * wrapping(b); });
  table.elements<Integers>(kNegate, [](auto x) { return -wrapping(x); });
  table.elements<Integers>(kAbs,
                           [](auto x) { return is_negative(x) ? -wrapping(x) : wrapping(x); });

  table.elements<Numbers>(kRelu, [](auto x) { return is_negative(x) ? 0 : x; });
  table.elements<Numbers>(
      kFloorDivide, [](auto a, auto b) { return floored_division(a, b).quotient; }, kCostly);
  table.elements<Numbers>(
      kRemainder, [](auto a, auto b) { return floored_division(a, b).remainder; }, kCostly);
  table.elements<Everything>(kMaximum, [](auto a, auto b) { return larger(a, b); });
  table.elements<Everything>(kMinimum, [](auto a, auto b) { return smaller(a, b); });
}

void add_logic(Table& table) {
  table.elements<Everything>(kEqual, [](auto a, auto b) { return a == b; });
  table.elements<Everything>(kNotEqual, [](auto a, auto b) { return a != b; });
  table.elements<Everything>(kLess, [](auto a, auto b) { return a < b; });
  table.elements<Everything>(kLessEqual, [](auto a, auto b) { return a <= b; });

  table.elements<Integers::And<bool>>(kBitwiseAnd, [](auto a, auto b) { return a & b; });
  table.elements<Integers::And<bool>>(kBitwiseOr, [](auto a, auto b) { return a | b; });
  table.elements<Integers::And<bool>>(kBitwiseXor, [](auto a, auto b) { return a ^ b; });
  table.elements<Integers>(kBitwiseNot, [](auto x) { return ~x; });
  table.elements<Types<bool>>(kBitwiseNot, [](auto x) { return x ^ 1; });
  table.elements<Integers>(kShiftLeft, [](auto x, auto count) {
    return shifts_all_out(count) ? 0 : wrapping(x) << count;
  });
  table.elements<Integers>(kShiftRight, [](auto x, auto count) { return shift_right(x, count); });
  table.elements<Types<uint64_t>>(
      kPhilox, [](auto key, auto draw, auto index) { return philox(key, draw, index); }, kCostly);

  using Select = decltype([](uint8_t condition, auto a, auto b) { return condition != 0 ? a : b; });
  Everything::for_each([&]<class T> {
    table.set<T>(kSelect,
                 {Map<ByElements, Select, Stored<T>, uint8_t, Stored<T>, Stored<T>>::loop});
  });
}

template <class To>
struct Convert {
  To operator()(auto x) const { return convert<To>(x); }
};

void add_casts(Loops& loops) {
  for (size_t from = 0; from <= static_cast<size_t>(float64); ++from) {
    with_element_type(static_cast<DType>(from), [&]<class From> {
      for (size_t to = 0; to <= static_cast<size_t>(float64); ++to) {
        with_element_type(static_cast<DType>(to), [&]<class To> {
          loops.cast.entries[from].entries[to] =
              Map<ByElements, Convert<To>, Stored<To>, Stored<From>>::loop;
        });
      }
    });
  }
}

}  // namespace

void add_loops(Loops& loops) {
  Table table(loops);
  add_arithmetic(table);
  add_logic(table);
  add_casts(loops);
  add_elementary_loops(loops);
  add_reduction_loops(loops);
  add_product_loops(loops);
}

}  // namespace reel::host::REEL_LEVEL
