// Variables in traced functions, and who owns which memory.
#include <array>

#include "lib/core/variable_state.h"
#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

const void* address_of(const Variable& variable) { return state_of(variable).value.impl().data; }

TEST_CASE("a learning rate is a run-time input") {
  const Variable w(tensor(1.0));
  optim::SGD sgd(w, {.lr = 1});
  const auto step = function([&] { sgd.minimize([&] { return w * w; }); });
  for (const auto& [rate, expected] : {std::pair{0.25, 0.5}, {0.125, 0.375}, {0, 0.375}}) {
    sgd.set_lr(rate);
    step();
    CHECK(w.item() == expected);
  }
  CHECK(step.trace_count() == 1);
}

TEST_CASE("reads and writes keep their program order") {
  const Variable v(tensor(4));
  const auto [a, b] = function([&] {
    const Tensor before = v;
    v.assign(9);
    const Tensor after = v;
    v.assign_add(before);
    return std::pair{before, after};
  })();
  CHECK(std::array{a.item(), b.item(), v.item()} == std::array<double, 3>{4, 9, 13});
}

TEST_CASE("no later call changes a result") {
  const Variable v(zeros({2000}));
  const auto f = function([&](const Tensor& x) {
    const Tensor old = v;
    v.assign(full({2000}, 3 * x));
    return std::pair{old[Slice(1, 3)], v.value()};
  });
  std::vector<std::pair<Tensor, Tensor>> kept;
  for (int x = 1; x <= 4; ++x) kept.push_back(f(tensor(x, float32)));
  v.assign_add(1);
  for (int i = 0; i < 4; ++i) {
    require_equal(kept[i].first, full({2}, 3.0 * i));
    require_equal(kept[i].second, full({2000}, 3.0 * (i + 1)));
  }
}

TEST_CASE("no result or variable aliases borrowed memory") {
  std::array<float, 4> memory = {1, 2, 3, 4};
  const Variable v(zeros({4}));
  const auto [same, part] = function([&](const Tensor& x) {
    v.assign(x);
    return std::pair{x, x[Slice(2, 4)]};
  })(borrow(memory.data(), {4}));
  const Tensor made_inside = function([&] { return borrow(memory.data(), {4}); })();
  const Tensor inlined = function([&](const Tensor& x) {
    const Variable local(x);
    return local.value();
  })(borrow(memory.data(), {4}));
  memory.fill(0);
  for (const Tensor& x : {same, made_inside, inlined, v.value()}) {
    require_equal(x, tensor({1, 2, 3, 4}, float32));
  }
  require_equal(part, tensor({3.0, 4.0}));
}

TEST_CASE("the run that keeps a new variable does not alias borrowed memory either") {
  std::array<float, 2> memory = {1, 2};
  std::optional<Variable> kept;
  const Tensor result = function([&](const Tensor& x) {
    kept.emplace(x);
    return x;
  })(borrow(memory.data(), {2}));
  memory.fill(0);
  require_equal(result, tensor({1.0, 2.0}));
}

TEST_CASE("a variable is updated in place unless a reader holds its value") {
  const Variable v(zeros({5000}));
  const auto add = function([&](const Tensor& x) { v.assign_add(x); });
  add(1);
  const void* address = address_of(v);
  add(1);
  CHECK(address_of(v) == address);
  const Tensor held = v;
  add(1);
  CHECK(address_of(v) != address);
  require_equal(held, full({5000}, 2.0));
  add(v.value()[Slice(std::nullopt, std::nullopt, -1)]);
  add(v);
  require_equal(v, full({5000}, 12.0));
}

TEST_CASE("variable arguments are keyed by which of them alias") {
  const Variable u(tensor(1)), v(tensor(10)), captured(tensor(100));
  const auto f = function([&](const Variable& a, const Variable& b) {
    a.assign_add(1);
    return b + captured;
  });
  CHECK(f(u, v).item() == 110);
  CHECK(f(v, u).item() == 102);
  CHECK(f.trace_count() == 1);
  CHECK(f(u, u).item() == 103);
  CHECK(f(captured, u).item() == 104);
  CHECK(f(u, captured).item() == 202);
  CHECK(f(u, v).item() == 112);
}

TEST_CASE("an outer function tells its variable argument from an inner one's capture") {
  const Variable u(tensor(1)), v(tensor(10));
  const auto inner = function([&](const Variable& a) { return a + v; });
  const auto outer = function([&](const Variable& a) { return inner(a); });
  CHECK(outer(v).item() == 20);
  CHECK(outer(u).item() == 11);
}

TEST_CASE("a concrete function uses the variables that it was made for") {
  const Variable u(tensor(1)), v(tensor(10));
  const auto f = function([](const Variable& a) { return a + 1; });
  CHECK(f(u).item() == 2);
  CHECK(f.concrete(v)({}).at(0).item() == 11);
  CHECK(f.trace_count() == 1);
}

TEST_CASE("a returned variable is the caller's own") {
  const Variable u(tensor(1)), v(tensor(2)), captured(tensor(3));
  const auto f = function([&](const Variable& a) { return std::pair{a, captured}; });
  CHECK(f(u).first.is(u));
  CHECK(f(v).first.is(v));
  CHECK(f(v).second.is(captured));
  CHECK(f.trace_count() == 1);
}

TEST_CASE("a trace keeps no variable argument's memory") {
  const auto f = function([](const Variable& v) { return sum(v); });
  CHECK(f(Variable(ones({8}))).item() == 8);
  const int64_t before = memory_stats().in_use;
  CHECK(f(Variable(ones({1'000'000}))).item() == 1'000'000);
  CHECK(memory_stats().in_use - before < 1'000'000);
}

TEST_CASE("a bad label leaves the weights and the optimizer as they were") {
  const nn::Linear net(3, 4);
  optim::Adam adam(net);
  const auto step = function([&](const Tensor& labels) {
    adam.minimize([&] { return nn::cross_entropy(net(ones({2, 3})), labels); });
  });
  step(tensor({0, 1}));
  const std::vector<Tensor> before = leaves(clone(adam));
  REQUIRE_ERROR(step(tensor({0, 4})), "4");
  const std::vector<Tensor> after = leaves(adam);
  for (size_t i = 0; i < before.size(); ++i) require_equal(after[i], before[i]);
}

TEST_CASE("a layer that is built on the first call trains") {
  std::optional<Variable> w;
  const auto step = function([&](const Tensor& x) {
    if (!w) w.emplace(ones_like(x));
    GradientTape tape;
    w->assign_sub(0.25 * tape.gradient(square(*w), *w));
  });
  REQUIRE_ERROR(function([&] { w.emplace(ones({})); }).concrete(), "call it once first");
  w.reset();
  for (const double expected : {0.5, 0.25, 0.125}) {
    step(zeros({1}));
    CHECK(w->item() == expected);
  }
  CHECK(step.trace_count() == 2);
}

TEST_CASE("keeping a new variable on every call throws") {
  std::vector<Variable> kept;
  const auto f = function([&] { kept.emplace_back(zeros({})); });
  f();
  REQUIRE_ERROR(f(), "keeps a new Variable");
}

TEST_CASE("a variable that the body drops is fresh on each call") {
  const auto count = function([](const Tensor& by) {
    const Variable counter(tensor(0));
    counter.assign_add(by);
    return counter.value();
  });
  const auto twice = function([&] { return count(2) + count(2); });
  for (int call = 0; call < 3; ++call) {
    CHECK(count(1).item() == 1);
    CHECK(twice().item() == 4);
  }
  CHECK(count.trace_count() == 1);
}

TEST_CASE("rebinding or freezing a captured variable drops the trace") {
  Variable target(tensor(3.0));
  const auto slope = function([&] {
    GradientTape tape;
    return tape.gradient(target * target, target);
  });
  CHECK(slope().item() == 6);
  target.assign(4);
  CHECK(slope().item() == 8);
  CHECK(slope.trace_count() == 1);
  target = Variable(tensor(5.0));
  CHECK(slope().item() == 10);
  target.set_trainable(false);
  CHECK(slope().item() == 0);
}

TEST_CASE("replacing a container of captured variables drops the traces") {
  const std::vector net = {Variable(tensor(1))};
  std::vector<Variable> target = clone(net);
  const auto inner = function([&] { return target[0] + 1; });
  const auto outer = function([&] { return inner() * 2; });
  CHECK(outer().item() == 4);
  CHECK(inner().item() == 2);
  net[0].assign(5);
  target = clone(net);
  CHECK(outer().item() == 12);
  CHECK(inner().item() == 6);
  CHECK(inner.trace_count() == 2);
}

TEST_CASE("an outer function sees a variable rebound that an inner one captured") {
  Variable v(tensor(1));
  const auto inner = function([&] { return v + 1; });
  const auto outer = function([&] { return inner() * 2; });
  CHECK(inner().item() == 2);
  CHECK(outer().item() == 4);
  v = Variable(tensor(5));
  CHECK(outer().item() == 12);
}

}  // namespace
}  // namespace reel
