// Derivatives of several orders at zeros, joins and large arguments, against closed forms.
#include <cmath>
#include <numbers>

#include "tests/ops/modes.h"

namespace reel {
namespace {

using In = const Tensor&;
using Formula = std::function<Tensor(In)>;

/// The gradient of the sum of `f`, taken `order` times.
Formula derivative(const Formula& f, int order = 1) {
  if (order == 0) return f;
  return [=](In x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(derivative(f, order - 1)(x), x);
  };
}

/// The value and the first three derivatives.
Formula series(const Formula& f) {
  return [=](In x) {
    return stack({f(x), derivative(f)(x), derivative(f, 2)(x), derivative(f, 3)(x)});
  };
}

TEST_CASE("smooth activations have no kink at 0") {
  const Mode run = EACH_MODE();
  const Tensor zero = tensor(0.0);
  const double ln2 = std::numbers::ln2, density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  require_close(run(series(softplus), zero), tensor({ln2, 0.5, 0.25, 0.0}));
  require_close(run(series(log_sigmoid), zero), tensor({-ln2, 0.5, -0.25, 0.0}));
  require_close(run(series(silu), zero), tensor({0.0, 0.5, 0.5, 0.0}));
  require_close(run(series([](In x) { return gelu(x); }), zero),
                tensor({0.0, 0.5, 2 * density, 0.0}));
  require_close(run(series([](In x) { return elu(x); }), zero), tensor({0.0, 1.0, 1.0, 1.0}));
  require_close(run(series([](In x) { return logaddexp(x, 0); }), zero),
                tensor({ln2, 0.5, 0.25, 0.0}));
  require_close(run(series([](In x) { return logaddexp(0, x); }), zero),
                tensor({ln2, 0.5, 0.25, 0.0}));
}

TEST_CASE("activations are straight at large arguments") {
  const Mode run = EACH_MODE();
  const Tensor x = tensor({-1e6, 1e6});
  const Tensor ramp = tensor({{0.0, 1e6}, {0.0, 1.0}, {0.0, 0.0}, {0.0, 0.0}});
  for (const Formula& f : std::initializer_list<Formula>{
           softplus, silu, [](In y) { return -log_sigmoid(-y); }, [](In y) { return gelu(y); },
           [](In y) { return gelu(y, {.approximate = true}); }, [](In y) { return elu(y) + 1; },
           [](In y) { return logaddexp(y, 0); }}) {
    require_close(run(series(f), x), ramp);
  }
}

TEST_CASE("the exact gelu keeps its digits in the negative tail") {
  const Mode run = EACH_MODE();
  const double truth = -5 * std::erfc(10 / std::numbers::sqrt2);
  require_close(run([](In x) { return gelu(x); }, tensor(-10.0)) / truth, tensor(1.0));
}

TEST_CASE("logaddexp of infinities has finite gradients") {
  const Mode run = EACH_MODE();
  const auto beside = [](In x) {
    return logaddexp(x, tensor({-INFINITY, -INFINITY, 0.0, INFINITY}));
  };
  require_equal(run(derivative(beside), tensor({-INFINITY, 0.0, -INFINITY, 0.0})),
                tensor({0.0, 1.0, 0.0, 0.0}));
}

TEST_CASE("lengths and angles are flat at the origin") {
  const Mode run = EACH_MODE();
  for (const Formula& f : std::initializer_list<Formula>{
           [](In x) { return hypot(x[0], x[1]); }, [](In x) { return atan2(x[0], x[1]); },
           [](In x) { return norm(x); }, [](In x) { return norm(x, {.ord = 3}); },
           [](In x) { return stddev(x); }}) {
    require_equal(run(derivative(f), zeros({2})), zeros({2}));
    require_equal(run(derivative(f, 2), zeros({2})), zeros({2}));
  }
}

TEST_CASE("a norm neither overflows nor underflows on the way") {
  const Mode run = EACH_MODE();
  const auto length = [](In x) { return norm(x); };
  for (const double unit : {1e30, 1e-30}) {
    require_close(run(length, tensor({3.0, 4.0}) * unit) / unit, tensor(5.0));
    require_close(run(derivative(length), tensor({3.0, 4.0}) * unit), tensor({0.6, 0.8}));
  }
}

TEST_CASE("norms of order 0 and below") {
  const Tensor x = tensor({{3.0, -6.0}, {0.0, 2.0}});
  require_equal(norm(x, 1, {.ord = 0}), tensor({2.0, 1.0}));
  require_close(norm(x, 1, {.ord = -1}), tensor({2.0, 0.0}));
  require_equal(norm(x, {1}, {.ord = -INFINITY}), tensor({3.0, 0.0}));
  require_close(norm(x, {0}), tensor({3.0, std::sqrt(40.0)}));
}

TEST_CASE("products have every derivative at zeros") {
  const Mode run = EACH_MODE();
  const auto total = [](In x) { return prod(x); };
  const auto running = [](In x) { return cumprod(x, 0); };
  require_equal(run(derivative(running), tensor({4.0, 0.0, 5.0})), tensor({1.0, 24.0, 0.0}));
  require_equal(run(derivative(total), tensor({{4.0, 0.0}, {5.0, 2.0}})),
                tensor({{0.0, 40.0}, {0.0, 0.0}}));
  // With two zeros the gradient of abc vanishes, and its sum is bc + ac + ab.
  const Tensor x = tensor({0.0, 0.0, 5.0});
  require_equal(run(derivative(total), x), zeros({3}));
  require_equal(run(derivative(total, 2), x), tensor({5.0, 5.0, 0.0}));
  require_equal(run(derivative(total, 3), x), tensor({2.0, 2.0, 2.0}));
  require_equal(run(derivative(running, 2), x), tensor({6.0, 6.0, 0.0}));
}

TEST_CASE("lgamma has derivatives of any order, below zero too") {
  const Mode run = EACH_MODE();
  // The values of polygamma at 1/2, moved to -1/2 by its recurrence.
  const double pi = std::numbers::pi, zeta3 = 1.2020569031595942;
  const Tensor expected =
      tensor({std::log(2 * std::sqrt(pi)), 2 - std::numbers::egamma - (2 * std::numbers::ln2),
              (pi * pi / 2) + 4, 16 - (14 * zeta3)},
             float64);
  require_close(run(series(lgamma), tensor(-0.5, float64)), expected, 1e-14);
}

TEST_CASE("round takes ties to even, and lerp is exact at its ends") {
  const Mode run = EACH_MODE();
  require_equal(run(round, tensor({-2.5, -1.5, 0.5, 1.5, 2.5})),
                tensor({-2.0, -2.0, 0.0, 2.0, 2.0}));
  require_equal(run(lerp, tensor(1e8), tensor(0.1), tensor({0.0, 1.0})), tensor({1e8, 0.1}));
}

}  // namespace
}  // namespace reel
