// Three ways to make a formula into an `ElementwiseLoop`: as an Eigen expression, element by
// element for the compiler to vectorize, or on the vectors that SLEEF takes.
#pragma once

#include <sleef.h>

#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "backends/cpu/eigen/loops/common.h"

// In SLEEF's plain functions one large lane sends its neighbours down another path, which rounds
// differently. The `finz` and `cinz` families promise the same bits for the same input.
#if defined(__AVX512F__)
#define REEL_VECTOR_BYTES 64
#define REEL_SLEEF(name, ulp) \
  Sleef<Sleef_finz_##name##f16_##ulp##avx512f, Sleef_finz_##name##d8_##ulp##avx512f>()
#elif defined(__AVX2__)
#define REEL_VECTOR_BYTES 32
#define REEL_SLEEF(name, ulp) \
  Sleef<Sleef_finz_##name##f8_##ulp##avx2, Sleef_finz_##name##d4_##ulp##avx2>()
#elif defined(__x86_64__)
#define REEL_VECTOR_BYTES 16
#define REEL_SLEEF(name, ulp) \
  Sleef<Sleef_cinz_##name##f4_##ulp##sse2, Sleef_cinz_##name##d2_##ulp##sse2>()
#elif defined(__aarch64__)
#define REEL_VECTOR_BYTES 16
#define REEL_SLEEF(name, ulp) \
  Sleef<Sleef_finz_##name##f4_##ulp##advsimd, Sleef_finz_##name##d2_##ulp##advsimd>()
#else
#define REEL_VECTOR_BYTES 16
#define REEL_SLEEF(name, ulp) Sleef<Sleef_##name##f4_##ulp, Sleef_##name##d2_##ulp>()
#endif

namespace reel::host::REEL_LEVEL {

template <class T>
struct VectorOf {
  using Type [[gnu::vector_size(REEL_VECTOR_BYTES)]] = T;
};

template <class T>
using Vector = typename VectorOf<T>::Type;

/// What `REEL_SLEEF(name, ulp)` makes: SLEEF's function for this level's vectors of either type.
/// `u10` is an error of at most 1.0 ulp, and `u35` one of 3.5.
template <auto kForFloats, auto kForDoubles>
struct Sleef {
  template <class V>
  V operator()(V x, auto... more) const
    requires(
        requires { kForFloats(x, more...); } || requires { kForDoubles(x, more...); })
  {
    if constexpr (std::is_same_v<V, Vector<float>>) {
      return kForFloats(x, more...);
    } else {
      return kForDoubles(x, more...);
    }
  }
};

/// Some of SLEEF's functions give infinity for large arguments whose result is finite. So the C
/// library's `Exact` settles those lanes.
template <class Fast, class Exact>
struct WithExactOverflow {
  constexpr WithExactOverflow() = default;
  constexpr WithExactOverflow(Fast /*fast*/, Exact /*exact*/) {}

  auto operator()(auto... x) const -> decltype(Fast()(x...)) {
    auto result = Fast()(x...);
    const auto overflowed = (result == INFINITY) | (result == -INFINITY);
    const decltype(overflowed) none{};
    if (std::memcmp(&overflowed, &none, sizeof(none)) == 0) return result;
    for (size_t lane = 0; lane < sizeof(result) / sizeof(result[0]); ++lane) {
      if (overflowed[lane] != 0) result[lane] = Exact()(x[lane]...);
    }
    return result;
  }
};

#define REEL_SLEEF_TO_THE_END(name, ulp) \
  WithExactOverflow(REEL_SLEEF(name, ulp), [](auto... lanes) { return ::name(double{lanes}...); })

/// An input that has an element for each result.
template <class T>
struct Run {
  explicit Run(const void* elements) : data(static_cast<const T*>(elements)) {}

  T element(int64_t i) const { return data[i]; }
  auto array(int64_t count) const { return array_at(data, count); }

  /// Lanes beyond `count` hold 1, which is on no function's slow path.
  auto vector(int64_t first, int64_t count) const {
    Vector<T> lanes = Vector<T>{} + 1;
    std::memcpy(&lanes, data + first, count * sizeof(T));
    return lanes;
  }

  const T* data;
};

/// An input that has one element for all results.
template <class T>
struct Scalar {
  explicit Scalar(const void* element) : value(*static_cast<const T*>(element)) {}

  T element(int64_t /*i*/) const { return value; }
  auto array(int64_t count) const { return Column<T>::Constant(count, value); }
  // Subtracting zero keeps the sign of a zero, where adding would not.
  auto vector(int64_t /*first*/, int64_t /*count*/) const { return value - Vector<T>{}; }

  T value;
};

struct ByArrays {
  template <class Formula, class T>
  static void apply(T* output, int64_t count, auto... inputs) {
    array_at(output, count) = Formula()(inputs.array(count)...);
  }
};

struct ByElements {
  template <class Formula, class T>
  static void apply(T* output, int64_t count, auto... inputs) {
    for (int64_t i = 0; i < count; ++i) output[i] = static_cast<T>(Formula()(inputs.element(i)...));
  }
};

struct ByVectors {
  template <class Formula, class T>
  static void apply(T* output, int64_t count, auto... inputs) {
    constexpr int64_t kLanes = sizeof(Vector<T>) / sizeof(T);
    const auto compute = [&](int64_t first, int64_t lanes) {
      const Vector<T> result = Formula()(inputs.vector(first, lanes)...);
      std::memcpy(output + first, &result, lanes * sizeof(T));
    };
    int64_t first = 0;
    for (; first + kLanes <= count; first += kLanes) compute(first, kLanes);
    if (first < count) compute(first, count - first);
  }
};

template <class T>
[[gnu::noinline]] void repeat_first(T* elements, int64_t count) {
  const T first = elements[0];
  for (int64_t i = 1; i < count; ++i) elements[i] = first;
}

/// The loop that applies `Formula` in the manner of `Method`, with a version for each set of
/// scalar inputs.
template <class Method, class Formula, class Output, class... Input>
class Map {
 public:
  static void loop(void* output, const void* const* inputs, unsigned scalars, int64_t count) {
    auto* results = static_cast<Output*>(output);
    if (scalars != kAllScalars) return choose<0>(results, inputs, scalars, count);
    if (count == 0) return;
    run<0>(results, inputs, 1, kPositions);
    repeat_first(results, count);
  }

 private:
  static constexpr unsigned kAllScalars = (1U << sizeof...(Input)) - 1;
  static constexpr std::index_sequence_for<Input...> kPositions{};

  template <unsigned kScalars>
  static void choose(Output* output, const void* const* inputs, unsigned scalars, int64_t count) {
    if constexpr (kScalars + 1 < kAllScalars) {
      if (scalars != kScalars) return choose<kScalars + 1>(output, inputs, scalars, count);
    }
    run<kScalars>(output, inputs, count, kPositions);
  }

  template <unsigned kScalars, size_t... kAt>
  [[gnu::noinline, gnu::flatten]] static void run(Output* output, const void* const* inputs,
                                                  int64_t count,
                                                  std::index_sequence<kAt...> /*at*/) {
    Method::template apply<Formula>(output, count, std::conditional_t < (kScalars >> kAt & 1U) != 0,
                                    Scalar<Input>, Run < Input >> (inputs[kAt])...);
  }
};

}  // namespace reel::host::REEL_LEVEL
