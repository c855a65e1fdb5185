// The values of gradients.
#include <cmath>
#include <limits>

#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor gradient_at(const std::function<Tensor(const Tensor&)>& f, const Tensor& x) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(f(x), x);
}

}  // namespace

TEST_CASE("the gradients of all uses of a value add up") {
  const auto f = [](const Tensor& x) { return x * x * x + 2 * x; };
  require_equal(gradient_at(f, tensor({1.0, 2.0, -3.0})), tensor({5.0, 14.0, 29.0}));
}

TEST_CASE("a broadcast operand gets the sum over its copies") {
  const auto f = [](const Tensor& row) { return tensor({{1.0, 2.0}, {3.0, 4.0}}) * row; };
  require_equal(gradient_at(f, tensor({1.0, 1.0})), tensor({4.0, 6.0}));
}

TEST_CASE("nested tapes give higher derivatives") {
  const Tensor x = tensor(2.0);
  GradientTape third;
  third.watch(x);
  GradientTape second;
  second.watch(x);
  GradientTape first;
  first.watch(x);
  const Tensor slope = first.gradient(x * x * x * x, x);
  const Tensor curvature = second.gradient(slope, x);
  CHECK(slope.item() == 32);
  CHECK(curvature.item() == 48);
  CHECK(third.gradient(curvature, x).item() == 48);
}

TEST_CASE("a persistent tape records its own gradients") {
  const Tensor x = tensor(2.0, float64);
  GradientTape tape({.persistent = true});
  tape.watch(x);
  Tensor y = 1.0;
  while (y < 20) y *= x;
  for (const double expected : {80, 160, 240, 240, 120, 0}) {
    y = tape.gradient(y, x);
    CHECK(y.item() == expected);
  }
}

TEST_CASE("a branch that is not taken adds no NaN") {
  const auto f = [](const Tensor& x) { return where(x > 0, sqrt(x), 3 * x); };
  require_equal(gradient_at(f, tensor({-9.0, 0.0, 4.0})), tensor({3.0, 3.0, 0.25}));
}

TEST_CASE("ties share the gradient of an extreme") {
  const auto largest = [](const Tensor& x) { return max(x); };
  require_equal(gradient_at(largest, tensor({7.0, 2.0, 7.0})), tensor({0.5, 0.0, 0.5}));
  require_equal(gradient_at(largest, tensor({7.0, NAN, 9.0})), tensor({0.0, 1.0, 0.0}));
}

TEST_CASE("a row of only -inf has zero gradients") {
  const Tensor x = tensor({{-kInfinity, -kInfinity}, {0.0, std::log(3)}});
  const auto total = [](const Tensor& v) { return logsumexp(v, 1); };
  const auto first = [](const Tensor& v) { return softmax(v).at(Slice(), 0); };
  require_close(gradient_at(total, x), tensor({{0.0, 0.0}, {0.25, 0.75}}));
  require_close(gradient_at(first, x), tensor({{0.0, 0.0}, {0.1875, -0.1875}}));
}

TEST_CASE("an update that a later one overwrites gets no gradient") {
  const auto f = [](const Tensor& updates) {
    return scatter(zeros({3}), tensor({2, 0, 2}), updates, 0) * tensor({1.0, 2.0, 3.0});
  };
  require_equal(gradient_at(f, ones({3})), tensor({0.0, 1.0, 3.0}));
}

TEST_CASE("stop_gradient makes a value a constant") {
  const auto f = [](const Tensor& x) { return x * stop_gradient(x); };
  CHECK(gradient_at(f, tensor(3.0)).item() == 3);
}

TEST_CASE("the gradient of a transposed operand has the layout of its base") {
  const auto f = [](const Tensor& w) { return matmul(tensor({{1.0, 2.0, 3.0}}), transpose(w)); };
  const Tensor gradient = gradient_at(f, ones({2, 3}));
  require_equal(gradient, tensor({{1.0, 2.0, 3.0}, {1.0, 2.0, 3.0}}));
  CHECK(gradient.impl().contiguous);
}

TEST_CASE("a million operations differentiate and are freed") {
  const auto f = [](const Tensor& x) {
    Tensor y = x;
    for (int i = 1; i < 1'000'000; ++i) y = y + x;
    return y;
  };
  CHECK(gradient_at(f, tensor(0.5, float64)).item() == 1e6);
}
