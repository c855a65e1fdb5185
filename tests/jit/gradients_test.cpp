// Tapes around and inside traced functions.
#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

TEST_CASE("a call has first, second and third derivatives") {
  const auto f = function([](const Tensor& x) { return x * x * x * x; });
  for (const double at : {2.0, 3.0}) {
    const Tensor x = tensor(at);
    GradientTape third, second, first;
    for (GradientTape* tape : {&third, &second, &first}) tape->watch(x);
    const Tensor slope = first.gradient(f(x), x);
    const Tensor curvature = second.gradient(slope, x);
    CHECK(slope.item() == 4 * at * at * at);
    CHECK(curvature.item() == 12 * at * at);
    CHECK(third.gradient(curvature, x).item() == 24 * at);
  }
  CHECK(f.trace_count() == 1);
}

TEST_CASE("second derivatives reach captured variables and tensors") {
  const Variable w(tensor(3.0));
  const Tensor k = tensor(2.0);
  const auto f = function([&] { return w * w * w * k; });
  CHECK(f().item() == 54);
  GradientTape outer;
  outer.watch(k);
  GradientTape inner;
  const Tensor slope = inner.gradient(f(), w);
  const auto [by_w, by_k] = outer.gradient(slope, std::tuple{w, k});
  CHECK(slope.item() == 54);
  CHECK(by_w.item() == 36);
  CHECK(by_k.item() == 27);
}

TEST_CASE("each result of a call has its own gradient") {
  const auto f = function([](const Tensor& x) { return std::tuple{x * x, x, argmax(x), 3 * x}; });
  const Tensor x = tensor({5.0});
  GradientTape tape({.persistent = true});
  tape.watch(x);
  const auto [squared, same, position, tripled] = f(x);
  CHECK(tape.gradient(squared, x).item() == 10);
  CHECK(tape.gradient(same, x).item() == 1);
  CHECK(tape.gradient(tripled + squared + position, x).item() == 13);
}

TEST_CASE("copies of one handle are one source") {
  const Tensor v = tensor(3.0), other = tensor(3.0);
  const auto product = function([](const Tensor& a, const Tensor& b) { return a * a * b; });
  const auto slope = function([&](const Tensor& a, const Tensor& b) {
    GradientTape tape;
    tape.watch(a);
    return tape.gradient(product(a, b) + v, a);
  });
  CHECK(slope(other, other).item() == 27);
  CHECK(slope(other, v).item() == 18);
  CHECK(slope(v, other).item() == 19);
  CHECK(slope(v, v).item() == 28);
  GradientTape tape;
  tape.watch(v);
  CHECK(tape.gradient(product(v, v), v).item() == 27);
}

TEST_CASE("a tape around a call tells apart arguments that aliased when it was traced") {
  const Tensor a = tensor(3.0), b = tensor(5.0);
  const auto f = function([](const Tensor& x, const Tensor& y) { return x * x * y; });
  CHECK(f(a, a).item() == 27);
  GradientTape tape;
  tape.watch(std::pair{a, b});
  const auto [by_a, by_b] = tape.gradient(f(a, b), std::pair{a, b});
  CHECK(by_a.item() == 30);
  CHECK(by_b.item() == 9);
}

TEST_CASE("a tape in a trace sees a source that an inner function captured") {
  const Tensor k = tensor(3.0);
  const auto inner = function([&] { return k * k; });
  const auto slope = function([&](const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(inner() + x, x);
  });
  CHECK(slope(k).item() == 7);
  CHECK(slope(tensor(3.0)).item() == 1);
}

TEST_CASE("an outer function keeps the aliases that an inner tape depends on") {
  const auto inner = function([](const Tensor& a, const Tensor& b) {
    GradientTape tape;
    tape.watch(a);
    return tape.gradient(a * a * b, a);
  });
  const auto outer = function([&](const Tensor& a, const Tensor& b) { return inner(a, b); });
  const Tensor v = tensor(3.0);
  CHECK(outer(v, v).item() == 27);
  CHECK(outer(v, tensor(3.0)).item() == 18);
}

TEST_CASE("no gradient passes through an assignment in a call") {
  const Variable v(tensor(3.0));
  const auto twice = function([&] { v.assign(2 * v); });
  const auto f = function([&] {
    const Tensor old = v;
    twice();
    return (old * old) + v;
  });
  GradientTape tape;
  twice();
  CHECK(tape.gradient(f(), v).item() == 13);
  CHECK(v.item() == 12);
}

TEST_CASE("a pause in a body hides its operations from a tape around the call") {
  const auto f = function([](const Tensor& x) {
    const Tensor hidden = [&] {
      const PauseRecording pause;
      return x * x;
    }();
    return hidden * x;
  });
  const auto slope = [&](const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(f(x), x);
  };
  CHECK(slope(tensor(3.0)).item() == 9);
  CHECK(function(slope)(tensor(3.0)).item() == 9);
}

TEST_CASE("a function that was traced during a pause is still differentiable") {
  const auto f = function([](const Tensor& x) { return x * x; });
  const Tensor x = tensor(3.0);
  GradientTape tape;
  tape.watch(x);
  {
    const PauseRecording pause;
    f(x);
  }
  CHECK(tape.gradient(f(x), x).item() == 6);
}

TEST_CASE("a call's gradient uses the draws and values of its forward pass") {
  const Variable w(full({20}, 2.0));
  const auto f = function([&](const Tensor& x) { return x * w * random::uniform({20}); });
  const Tensor x = ones({20});
  GradientTape tape;
  tape.watch(x);
  const Tensor y = f(x);
  w.assign_add(1);
  require_equal(tape.gradient(y, x), y);
}

}  // namespace
}  // namespace reel
