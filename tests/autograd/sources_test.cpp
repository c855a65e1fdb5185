// What may be a source, and the form of its gradient.
#include <array>
#include <map>

#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

namespace {

struct Point {
  Tensor x, y;
  int label = 0;
  REEL_FIELDS(x, y, label)
};

struct Tied {
  Variable first, other, again;
  REEL_FIELDS(first, other, again)
};

}  // namespace

TEST_CASE("unused, frozen and integer sources get zeros") {
  const Variable a(tensor(3.0));
  const Variable unused(ones({2}));
  const Variable frozen(tensor(2.0), {.trainable = false});
  const Tensor count = tensor(1);
  GradientTape tape;
  tape.watch(frozen);
  const auto [by_a, by_unused, by_frozen, by_count] =
      tape.gradient(a * a * count + frozen, std::tuple{a, unused, frozen, count});
  require_equal(by_a, tensor(6.0));
  require_equal(by_unused, zeros({2}));
  require_equal(by_frozen, tensor(0.0));
  require_equal(by_count, tensor(0));
}

TEST_CASE("a tensor that was never watched is an error that gives its path") {
  const Point point = {tensor(1.0), tensor({2.0})};
  GradientTape tape;
  tape.watch(point.x);
  REQUIRE_ERROR(tape.gradient(point.x * point.y, point), "never watched", "\"y\"", "float32[1]");
}

TEST_CASE("a value in the middle of a computation may be a source") {
  const Tensor x = tensor(2.0);
  GradientTape tape;
  tape.watch(x);
  const Tensor middle = 3 * x;
  const auto [by_x, by_middle] = tape.gradient(middle * middle, std::pair{x, middle});
  CHECK(by_x.item() == 36);
  CHECK(by_middle.item() == 12);
}

TEST_CASE("a weak source counts as float32") {
  const Tensor x = 3.0;
  GradientTape tape;
  tape.watch(x);
  require_equal(tape.gradient(x * x * tensor(2.0, float64), x), tensor(12.0));
}

TEST_CASE("no gradient passes through an assignment") {
  const Variable v(tensor(4.0));
  GradientTape tape;
  v.assign(2 * v);
  CHECK(tape.gradient(v, v).item() == 1);
}

TEST_CASE("an assignment does not change a value that the tape kept") {
  const Variable v(tensor({4.0}));
  GradientTape tape;
  const Tensor y = v * v;
  v.assign_add(1);
  CHECK(tape.gradient(y, v).item() == 8);
}

TEST_CASE("a struct of tensors gives that struct") {
  const Point point = {tensor(2.0), tensor(5.0), 7};
  GradientTape tape;
  tape.watch(point);
  const Point gradient = tape.gradient(point.x * point.y, point);
  CHECK(gradient.x.item() == 5);
  CHECK(gradient.y.item() == 2);
  CHECK(gradient.label == 7);
}

TEST_CASE("a struct of variables gives one gradient for each of its variables()") {
  const Variable shared(tensor(2.0));
  const Tied tied = {shared, Variable(tensor(5.0)), shared};
  const Variable last(tensor(1.0));
  GradientTape tape;
  const auto [by_tied, by_last] =
      tape.gradient(tied.first * tied.other * tied.again + last, std::pair{tied, last});
  require_equal(stack(by_tied), tensor({20.0, 4.0}));
  CHECK(by_last.item() == 1);
}

TEST_CASE("containers keep their form, with tensors for variables") {
  const Variable a(tensor(2.0));
  const Variable b(tensor(5.0));
  using Pair = std::array<std::optional<Variable>, 2>;
  const std::map<std::string, Pair> sources = {{"a", {a, std::nullopt}}, {"b", {b, a}}};
  GradientTape tape;
  const std::map<std::string, std::array<std::optional<Tensor>, 2>> gradient =
      tape.gradient(a * b, sources);
  CHECK_FALSE(gradient.at("a")[1].has_value());
  require_equal(stack(leaves(gradient)), tensor({5.0, 2.0, 5.0}));
}
