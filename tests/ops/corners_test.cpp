// Values and gradients at points where a formula or finite differences would not tell.
#include <cmath>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

Tensor gradient_at(const Tensor& x, Tensor (*f)(const Tensor&)) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(f(x), x);
}

TEST_CASE("softmax does not overflow, and treats a row of -inf as empty") {
  const Tensor x = tensor({{1000.0, 1000.0}, {-INFINITY, 0.0}, {-INFINITY, -INFINITY}});
  require_close(softmax(x), tensor({{0.5, 0.5}, {0.0, 1.0}, {0.0, 0.0}}));
  require_close(logsumexp(x, 1), tensor({1000 + std::log(2.0), 0.0, -INFINITY}));
  require_close(gradient_at(x, [](const Tensor& y) { return logsumexp(y, 1); }), softmax(x));
}

TEST_CASE("a variance is accurate far from zero") {
  require_close(var(tensor({1.0, 2.0, 3.0, 4.0}) + 1e6), tensor(1.25));
}

TEST_CASE("a tie in maximum shares the gradient equally") {
  require_equal(gradient_at(tensor(0.0), [](const Tensor& x) { return maximum(x, 0); }),
                tensor(0.5));
}

TEST_CASE("at their corners relu and abs have slope 0, and clip 1") {
  require_equal(gradient_at(tensor(0.0), relu), tensor(0.0));
  require_equal(gradient_at(tensor(0.0), abs), tensor(0.0));
  require_equal(
      gradient_at(tensor({-1.0, 1.0, 2.0}), [](const Tensor& x) { return clip(x, -1, 1); }),
      tensor({1.0, 1.0, 0.0}));
}

TEST_CASE("powers have their true slopes at zero") {
  const auto powers = [](const Tensor& x) { return pow(x, tensor({0.0, 1.0, 2.0})); };
  require_equal(gradient_at(tensor(0.0), powers), tensor(1.0));
}

}  // namespace
}  // namespace reel
