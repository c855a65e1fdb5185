// Where a naive derivative is NaN or wrong: each case eager and traced, in both modes.
#include <cmath>
#include <limits>

#include "reel/reel.h"
#include "tests/support/modes.h"

namespace reel {
namespace {

using In = const Tensor&;
using Formula = std::function<Tensor(In)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The gradient of `sum(f)` at a vector, by forward mode.
Formula forward_gradient(const Formula& f) {
  return [f](In x) {
    const auto along = [&](In direction) { return sum(jvp(f, x, direction).second); };
    return vmap(along)(eye(x.size(0), x.dtype()));
  };
}

void require_gradient(const Formula& f, In at, In expected) {
  require_both_ways(expected, grad(f), at);
  require_both_ways(expected, grad(function(f)), at);
  require_both_ways(expected, forward_gradient(f), at);
}

TEST_CASE("a zero gradient stays zero where a derivative is NaN or infinite, at every order") {
  const Formula f = [](In x) { return where(x > 0, sqrt(x), 3 * x); };
  const Tensor at = tensor({-9.0, 0.0, 4.0});
  require_gradient(f, at, tensor({3.0, 3.0, 0.25}));
  require_gradient(grad(f), at, tensor({0.0, 0.0, -1.0 / 32}));
  require_gradient(grad(grad(f)), at, tensor({0.0, 0.0, 3.0 / 256}));
  require_gradient([](In x) { return where(x > 0, x * log(x), 0); }, tensor({0.0, 1.0}),
                   tensor({0.0, 1.0}));
  require_gradient([](In x) { return where(x == 0, 1, sin(x) / x); }, zeros({1}), zeros({1}));
}

TEST_CASE("a gradient that is zero at a point still has its own derivative there") {
  // The gradient that reaches the sine is 2 sin x, which is zero only at this point.
  const Formula f = [](In x) { return square(sin(x)); };
  require_gradient(grad(f), zeros({1}), tensor({2.0}));
}

TEST_CASE("removable singularities and zeros get their true gradients") {
  require_gradient([](In x) { return pow(x, tensor({0.0, 1.0, 2.0})); }, zeros({1}), ones({1}));
  require_gradient([](In x) { return norm(x); }, zeros({3}), zeros({3}));
  require_gradient([](In x) { return cumprod(x); }, tensor({4.0, 0.0, 5.0}),
                   tensor({1.0, 24.0, 0.0}));
  require_gradient([](In x) { return prod(x); }, tensor({4.0, 0.0, 5.0}), tensor({0.0, 20.0, 0.0}));
  require_gradient([](In x) { return stddev(x); }, ones({3}), zeros({3}));
  require_gradient([](In x) { return hypot(x[0], x[1]); }, zeros({2}), zeros({2}));
}

TEST_CASE("stable formulas have no false kinks, and fused ones have every derivative") {
  const auto loss = [](In logits) {
    return nn::cross_entropy(expand_dims(logits, 0), tensor({1}));
  };
  require_both_ways(0.1875 * tensor({{1.0, -1.0}, {-1.0, 1.0}}), hessian(loss),
                    tensor({0.0, std::log(3.0)}));
  const Tensor zero = zeros({1});
  require_gradient([](In x) { return softplus(x); }, zero, tensor({0.5}));
  require_gradient(grad([](In x) { return softplus(x); }), zero, tensor({0.25}));
  require_gradient(grad([](In x) { return log_sigmoid(x); }), zero, tensor({-0.25}));
  require_gradient(grad([](In x) { return logaddexp(x, 0); }), zero, tensor({0.25}));
  require_gradient([](In x) { return logsumexp(x); }, tensor({7.0, 7.0}), tensor({0.5, 0.5}));
}

TEST_CASE("a row of only -inf is an empty row, with zero gradients") {
  const Tensor row = full({3}, -kInfinity);
  const Formula total = [](In x) { return logsumexp(x); };
  const Formula shares = [](In x) { return softmax(x) * tensor({1.0, 2.0, 3.0}); };
  require_both_ways(tensor(-kInfinity), total, row);
  require_both_ways(zeros({3}), shares, row);
  require_gradient(total, row, zeros({3}));
  require_gradient(shares, row, zeros({3}));
  require_gradient(total, tensor({0.0, -kInfinity}), tensor({1.0, 0.0}));
}

TEST_CASE("ties share equally, and corners have their stated slopes") {
  const Tensor zero = zeros({1});
  require_gradient([](In x) { return max(x); }, tensor({7.0, 2.0, 7.0}), tensor({0.5, 0.0, 0.5}));
  require_gradient([](In x) { return maximum(x, 0); }, zero, tensor({0.5}));
  require_gradient([](In x) { return relu(x); }, zero, zero);
  require_gradient([](In x) { return abs(x); }, zero, zero);
  require_gradient([](In x) { return clip(x, 0, 1); }, tensor({0.0, 1.0, 2.0}),
                   tensor({1.0, 1.0, 0.0}));
}

TEST_CASE("the gradient of an extreme finds it, however its values round") {
  random::seed(2);
  const Tensor x = random::normal({50, 37}), a = random::normal({37}), b = random::normal({37});
  const auto slopes = grad([&](In shift) { return max(exp(x * a + b) * a + shift, 1); });
  require_both_ways(ones({50}), [&](In shift) { return sum(slopes(shift), 1); }, zeros({50, 37}));
}

TEST_CASE("sources that the target does not depend on get zeros, in a trace too") {
  const Variable a(tensor(3.0)), unused(ones({2})), frozen(tensor(2.0), {.trainable = false});
  const auto slopes = [&] {
    GradientTape tape;
    const auto [by_a, by_unused, by_frozen] =
        tape.gradient(a * a + frozen, std::tuple{a, unused, frozen});
    return concat({flatten(by_a), by_unused, flatten(by_frozen)});
  };
  require_both_ways(tensor({6.0, 0.0, 0.0, 0.0}), slopes);
}

TEST_CASE("a tape's mistakes are errors in a trace too") {
  const auto unwatched = [](In x) {
    GradientTape tape;
    return tape.gradient(x * x, x);
  };
  const auto too_late = [](In x) {
    const Tensor y = x * x;
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(y, x);
  };
  REQUIRE_ERROR(function(unwatched)(ones({})), "never watched");
  REQUIRE_ERROR(function(too_late)(ones({})), "not recording");
}

TEST_CASE("no gradient passes through an assignment, in a trace either") {
  const Variable v(tensor(3.0));
  require_both_ways(tensor(1.0), [&] {
    GradientTape tape;
    v.assign(2 * v);
    return tape.gradient(v.value(), v);
  });
}

TEST_CASE("a graph of a million operations is traced, differentiated and freed") {
  const auto chain = [](Tensor x) {
    for (int i = 0; i < 1'000'000; ++i) x = -x;
    return x;
  };
  require_equal(function(grad(chain))(ones({2})), ones({2}));
}

}  // namespace
}  // namespace reel
