#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "lib/ir/interpreter.h"
#include "lib/ops/primitives.h"
#include "reel/reel.h"
#include "tests/backends/thread_count.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

/// The largest error, in units in the last place, over bit patterns spread across all of `T`.
template <class T, class Bits>
long double worst_error(Tensor (*function)(const Tensor&), long double (*exact)(long double)) {
  using Limits = std::numeric_limits<T>;
  constexpr Bits kSamples = 50'021;
  std::vector<T> inputs(kSamples);
  for (Bits i = 0; i < kSamples; ++i) inputs[i] = std::bit_cast<T>(i * (~Bits{0} / kSamples));
  const std::vector<T> results = function(from_vector(inputs)).template to_vector<T>();
  long double worst = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const long double truth = exact(inputs[i]);
    if (results[i] == static_cast<T>(truth) || (std::isnan(truth) && std::isnan(results[i])))
      continue;
    const int exponent = std::max(std::ilogb(truth), Limits::min_exponent - 1);
    const long double error =
        std::ldexp(std::abs(results[i] - truth), Limits::digits - 1 - exponent);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

TEST_CASE("elementary functions are within 4 ulp over their whole range") {
  struct Function {
    const char* name;
    Tensor (*ours)(const Tensor&);
    long double (*exact)(long double);
  };
  const auto logistic = [](long double x) { return 1 / (1 + std::exp(-x)); };
  for (const auto [name, ours, exact] :
       std::initializer_list<Function>{{"exp", exp, expl},
                                       {"log", log, logl},
                                       {"sqrt", sqrt, sqrtl},
                                       {"tanh", tanh, tanhl},
                                       {"sin", sin, sinl},
                                       {"cos", cos, cosl},
                                       {"erf", erf, erfl},
                                       {"sigmoid", sigmoid, logistic}}) {
    INFO(name);
    CHECK(worst_error<float, uint32_t>(ours, exact) <= 4);
    CHECK(worst_error<double, uint64_t>(ours, exact) <= 4);
  }
}

TEST_CASE("exp overflows no sooner than it must") {
  for (const double x : {709.782712, 709.7827128933}) {
    require_close(exp(tensor(x, float64)), tensor(std::exp(x), float64), 1e-15);
  }
  require_close(exp(tensor(88.72283F)), tensor(std::exp(88.72283F)), 1e-6);
}

TEST_CASE("an element's result does not depend on its position or its neighbours") {
  using Function = Tensor (*)(const Tensor&);
  const DType dtype = GENERATE(float32, float64);
  const Tensor x = linspace(-100, 100, 4001, dtype);
  for (const Function function :
       std::initializer_list<Function>{exp, log, tanh, sin, cos, erf, sigmoid}) {
    const Tensor beside_huge = flatten(stack({x, full_like(x, 1e30)}, 1));
    require_equal(function(beside_huge)[Slice(0, std::nullopt, 2)], function(x));
  }
}

TEST_CASE("long sums are accurate along any axis") {
  const Tensor tenths = copy(full({1'000'000, 3}, 0.1));
  require_close(sum(tenths, 0), full({3}, 1e5), 1e-6);
  require_close(sum(copy(transpose(tenths)), 1), full({3}, 1e5), 1e-6);
  require_close(sum(tenths.at(Slice(), 1)), tensor(1e5), 1e-6);
  require_close(sum(reshape(tenths, {1000, 3, 1000}), {0, 2}), full({3}, 1e5), 1e-6);
  require_close(sum(full({1'000'000}, 0.1)), tensor(1e5), 1e-6);
  require_equal(sum(ones({60'000}, float16)), tensor(60'000, float16));
}

TEST_CASE("deep products are accurate in every layout") {
  constexpr int64_t kDepth = 1'000'001;
  for (const int64_t size : {1, 2, 5}) {
    const Tensor tall = full({kDepth, size}, 0.1), wide = ones({size, kDepth});
    const Tensor expected = full({size, size}, 0.1 * kDepth);
    require_close(matmul(wide, tall), expected, 2e-5);
    require_close(matmul(transpose(tall), transpose(wide)), expected, 2e-5);
  }
}

TEST_CASE("a sum has the same bits at any address and on any number of threads") {
  const std::vector<float> values =
      random::normal({300'000}, float32, {.generator = random::Generator(1)}).to_vector<float>();
  const auto sums = [&](size_t offset, int count) {
    const ThreadCount threads(count);
    std::vector<float> moved(offset);
    moved.insert(moved.end(), values.begin(), values.end());
    const Tensor x = borrow(moved.data() + offset, {3000, 100});
    return concat({flatten(sum(x)), sum(x, 0), sum(x, 1)});
  };
  for (int i = 1; i < 4; ++i) require_equal(sums(i, i), sums(0, 1));
}

TEST_CASE("NaN wins at every position of a vector and its tail") {
  constexpr int kSize = 67;
  const DType dtype = GENERATE(bfloat16, float32, float64);
  const Tensor diagonal = eye(kSize, bool_);
  const Tensor x = where(diagonal, GENERATE(NAN, -NAN), arange(kSize, dtype));
  for (const int axis : {0, 1}) {
    require_equal(max(x, axis), full({kSize}, NAN, dtype));
    require_equal(min(x, axis), full({kSize}, NAN, dtype));
    require_equal(argmax(x, axis), arange(kSize, int64));
    require_equal(argmin(x, axis), arange(kSize, int64));
  }
  for (const Tensor& y :
       {maximum(x, 5), maximum(5, x), minimum(x, 5), minimum(5, x), relu(x), clip(x, 1, 2)}) {
    require_equal(isnan(y), diagonal);
  }
}

// The known answers of Philox4x32-10, from Salmon et al.'s Random123 library.
TEST_CASE("Philox gives its published answers in every lane") {
  const auto [key, draw, index, expected] = GENERATE(table<uint64_t, uint64_t, uint64_t, uint64_t>({
      {0, 0, 0, 0xe169c58d'6627e8d5},
      {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0x41c83b0e'408f276d},
      {0x299f31d0'a4093822, 0x03707344'13198a2e, 0x85a308d3'243f6a88, 0x94fdcceb'd16cfe09},
  }));
  const Tensor indices = from_vector(std::vector<uint64_t>(37, index));
  require_equal(bind(kPhilox, tensor(key, uint64), tensor(draw, uint64), indices),
                from_vector(std::vector<uint64_t>(37, expected)));
}

}  // namespace
}  // namespace reel
