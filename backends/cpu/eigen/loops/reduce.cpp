// The loops of reductions. Each runs along contiguous rows if it can, or else across contiguous
// columns, and takes anything else one column at a time.
#include <algorithm>
#include <limits>
#include <type_traits>

#include "backends/cpu/eigen/loops/common.h"
#include "lib/ops/primitives.h"

namespace reel::host::REEL_LEVEL {
namespace {

// Longer runs are halved, so that a sum's error grows with the logarithm of its length.
constexpr int64_t kLeafElements = 1024;
constexpr int64_t kLeafRows = 128;

struct Sum {
  template <class T>
  static T combine(T a, T b) {
    if constexpr (std::is_integral_v<T>) return static_cast<T>(wrapping(a) + wrapping(b));
    return static_cast<T>(a + b);
  }

  template <std::integral T>
  static T of_row(const T* row, int64_t count) {
    T total = 0;
    for (int64_t i = 0; i < count; ++i) total = combine(total, row[i]);
    return total;
  }

  template <std::floating_point T>
  static T of_row(const T* row, int64_t count) {
    const int64_t half = count / 2;
    if (count > kLeafElements) {
      const int64_t first = half / 64 * 64;
      return of_row(row, first) + of_row(row + first, count - first);
    }
    // Eigen sums plain memory from its first aligned element, so the bits would depend on the
    // address. It sums an expression from its start.
    const T pairs = (array_at(row, half) + array_at(row + half, half)).sum();
    return count % 2 == 0 ? pairs : pairs + row[count - 1];
  }
};

struct Multiplication {
  template <class T>
  static T combine(T a, T b) {
    return a * b;
  }

  template <class T>
  static T of_row(const T* row, int64_t count) {
    T total = 1;
    for (int64_t i = 0; i < count; ++i) total *= row[i];
    return total;
  }
};

template <bool kLargest>
struct Extreme {
  template <class T>
  static T combine(T a, T b) {
    return kLargest ? larger(a, b) : smaller(a, b);
  }

  /// Whether `a` takes the place of an earlier `b`.
  template <class T>
  static bool beats(T a, T b) {
    return !is_nan(b) & !(kLargest ? a <= b : a >= b);
  }

  template <std::integral T>
  static T of_row(const T* row, int64_t count) {
    T best = row[0];
    for (int64_t i = 0; i < count; ++i) best = combine(best, row[i]);
    return best;
  }

  /// Compilers vectorize the extreme of integers but not that of floats. So floats compete as the
  /// integers that have their order, in which a NaN with the right sign lies beyond infinity.
  template <std::floating_point T>
  static T of_row(const T* row, int64_t count) {
    using Key = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    constexpr Key kMagnitude = std::numeric_limits<Key>::max();
    const auto reorder = [](Key bits) { return bits < 0 ? bits ^ kMagnitude : bits; };
    Key best = kLargest ? ~kMagnitude : kMagnitude;
    for (int64_t i = 0; i < count; ++i) {
      const Key bits = __builtin_bit_cast(Key, row[i]);
      const Key sign_of_nan = -static_cast<Key>(is_nan(row[i])) & ~kMagnitude;
      best = combine(best, reorder(kLargest ? bits & ~sign_of_nan : bits | sign_of_nan));
    }
    return __builtin_bit_cast(T, reorder(best));
  }
};

/// Combines `rows`, each of `width` contiguous elements.
template <class Rule, class T>
void reduce_columns(T* __restrict output, const T* input, Line rows, int64_t width) {
  if (rows.count > kLeafRows) {
    const int64_t half = rows.count / 2;
    T second[kReductionColumns];
    reduce_columns<Rule>(output, input, {half, rows.stride}, width);
    reduce_columns<Rule>(second, input + (half * rows.stride), {rows.count - half, rows.stride},
                         width);
    for (int64_t j = 0; j < width; ++j) output[j] = Rule::combine(output[j], second[j]);
    return;
  }
  for (int64_t j = 0; j < width; ++j) output[j] = input[j];
  int64_t i = 1;
  for (; i + 4 <= rows.count; i += 4) {
    const T* row = input + (i * rows.stride);
    for (int64_t j = 0; j < width; ++j) {
      const T upper = Rule::combine(row[j], row[j + rows.stride]);
      const T lower = Rule::combine(row[j + (2 * rows.stride)], row[j + (3 * rows.stride)]);
      output[j] = Rule::combine(output[j], Rule::combine(upper, lower));
    }
  }
  for (; i < rows.count; ++i) {
    const T* row = input + (i * rows.stride);
    for (int64_t j = 0; j < width; ++j) output[j] = Rule::combine(output[j], row[j]);
  }
}

template <class Rule, class T>
void reduce(void* output, const void* input, Line along, Line across) {
  auto* results = static_cast<T*>(output);
  const auto* elements = static_cast<const T*>(input);
  if (along.stride == 1) {
    for (int64_t i = 0; i < across.count; ++i) {
      results[i] = Rule::of_row(elements + (i * across.stride), along.count);
    }
    return;
  }
  const int64_t width = across.stride == 1 ? across.count : 1;
  for (int64_t i = 0; i < across.count; i += width) {
    reduce_columns<Rule>(results + i, elements + (i * across.stride), along, width);
  }
}

/// Finds the first block that holds the extreme, and then its first place there. Neither loop has
/// an early exit, so both vectorize.
template <class Rule, class T>
int64_t search_row(const T* row, int64_t count) {
  const auto size_at = [&](int64_t first) { return smaller(kLeafElements, count - first); };
  T best = Rule::of_row(row, size_at(0));
  int64_t block = 0;
  for (int64_t first = kLeafElements; first < count; first += kLeafElements) {
    const T candidate = Rule::of_row(row + first, size_at(first));
    if (Rule::beats(candidate, best)) {
      best = candidate;
      block = first;
    }
  }
  const auto size = static_cast<int32_t>(size_at(block));
  int32_t place = size;
  for (int32_t i = 0; i < size; ++i) {
    const T value = row[block + i];
    place = smaller(place, (is_nan(value) | (value == best)) ? i : size);
  }
  return block + place;
}

template <class Rule, class T>
void search_columns(int64_t* __restrict places, const T* input, Line rows, int64_t width) {
  T best[kReductionColumns];
  for (int64_t j = 0; j < width; ++j) {
    best[j] = input[j];
    places[j] = 0;
  }
  for (int64_t i = 1; i < rows.count; ++i) {
    const T* row = input + (i * rows.stride);
    for (int64_t j = 0; j < width; ++j) {
      const bool wins = Rule::beats(row[j], best[j]);
      places[j] = wins ? i : places[j];
      best[j] = wins ? row[j] : best[j];
    }
  }
}

template <class Rule, class T>
void search(void* output, const void* input, Line along, Line across) {
  auto* places = static_cast<int64_t*>(output);
  const auto* elements = static_cast<const T*>(input);
  if (along.stride == 1) {
    for (int64_t i = 0; i < across.count; ++i) {
      places[i] = search_row<Rule>(elements + (i * across.stride), along.count);
    }
    return;
  }
  const int64_t width = across.stride == 1 ? across.count : 1;
  for (int64_t i = 0; i < across.count; i += width) {
    search_columns<Rule>(places + i, elements + (i * across.stride), along, width);
  }
}

}  // namespace

void add_reduction_loops(Loops& loops) {
  Numbers::for_each([&]<class T> { loops.reduction[kSum.index][dtype_of<T>] = reduce<Sum, T>; });
  Floats::And<uint64_t>::for_each(
      [&]<class T> { loops.reduction[kProd.index][dtype_of<T>] = reduce<Multiplication, T>; });
  // Signed integers wrap as the unsigned ones with their bits do.
  loops.reduction[kProd.index][int64] = reduce<Multiplication, uint64_t>;
  Everything::for_each([&]<class T> {
    loops.reduction[kMax.index][dtype_of<T>] = reduce<Extreme<true>, Stored<T>>;
    loops.reduction[kMin.index][dtype_of<T>] = reduce<Extreme<false>, Stored<T>>;
    loops.reduction[kArgmax.index][dtype_of<T>] = search<Extreme<true>, Stored<T>>;
    loops.reduction[kArgmin.index][dtype_of<T>] = search<Extreme<false>, Stored<T>>;
  });
}

}  // namespace reel::host::REEL_LEVEL
