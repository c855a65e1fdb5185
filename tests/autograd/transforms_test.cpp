#include "reel/reel.h"
#include "tests/support/modes.h"

namespace reel {
namespace {

using In = const Tensor&;

Tensor cube(In x) { return x * x * x; }

struct Line {
  Variable slope{tensor(2.0)}, offset{tensor(1.0), {.trainable = false}};
  REEL_FIELDS(slope, offset)
};

Tensor squared_line(const Line& line, In x) { return square(line.slope * x + line.offset); }

TEST_CASE("grad nests to any order, in any order with function") {
  require_both_ways(tensor(12.0), grad(cube), 2.0);
  require_both_ways(tensor(12.0), grad(grad(cube)), 2.0);
  require_both_ways(tensor(6.0), grad(grad(grad(cube))), 2.0);
  require_both_ways(tensor(6.0), grad(function(grad(function(grad(function(cube)))))), 2.0);
  require_close(grad(grad([](const auto& x) { return x * x * x; }))(2), tensor(12.0));
}

TEST_CASE("grad is by the first argument, even if another is the same tensor or variable") {
  const Tensor v = tensor(3.0);
  require_both_ways(tensor(18.0), grad([](In a, In b) { return a * a * b; }), v, v);
  const Variable w(v);
  const auto f = [](const Variable& a, const Variable& b) { return a * a * b; };
  require_both_ways(tensor(18.0), grad(f), w, w);
  require_both_ways(tensor(18.0), grad(function(f)), w, w);
}

TEST_CASE("grad gives zeros for what the result does not depend on") {
  require_both_ways(zeros({2}), grad([](In) { return tensor(1.0); }), ones({2}));
  const auto [a, n] = grad([](const std::pair<Tensor, Tensor>& x) { return x.first * x.second; })(
      {tensor(2.0), tensor(5)});
  require_equal(a, tensor(5.0));
  require_equal(n, tensor(0));
}

TEST_CASE("a struct of variables has a gradient for each, zero where it is frozen") {
  const Line line;
  const auto stacked = [](const auto& f) {
    return [=](const Line& l, In x) { return stack(f(l, x)); };
  };
  require_both_ways(tensor({42.0, 0.0}), stacked(grad(squared_line)), line, 3.0);
  require_both_ways(tensor({42.0, 0.0}), stacked(grad(function(squared_line))), line, 3.0);
}

TEST_CASE("a tape around grad sees the second derivative by a variable") {
  const Line line;
  GradientTape tape;
  const Tensor slope = grad(function(squared_line))(line, 3.0)[0];
  require_close(tape.gradient(slope, line.slope), tensor(18.0));
}

TEST_CASE("an assignment under grad takes effect, and passes no gradient") {
  const auto doubling = [](const Variable& v) {
    v.assign(2 * v);
    return v * 1;
  };
  const Variable v(tensor(3.0));
  require_both_ways(tensor(1.0), grad(doubling), v);
  require_both_ways(tensor(1.0), grad(function(doubling)), v);
  require_equal(v, tensor(48.0));
}

TEST_CASE("value_and_grad carries further results along") {
  const auto [value, slope] = value_and_grad([](In x) { return std::pair{cube(x), x + 1}; })(2.0);
  require_equal(value.first, tensor(8.0));
  require_equal(value.second, tensor(3.0));
  require_equal(slope, tensor(12.0));
}

TEST_CASE("a pullback serves any number of cotangents") {
  const auto [y, pullback] = vjp([](In x) { return std::pair{x * x, sum(x)}; }, tensor({1.0, 2.0}));
  require_equal(y.second, tensor(3.0));
  require_equal(pullback({tensor({1.0, 0.0}), 0.0}), tensor({2.0, 0.0}));
  require_equal(pullback({tensor({0.0, 1.0}), 10.0}), tensor({10.0, 14.0}));
  const auto& pull = pullback;
  REQUIRE_ERROR(pull({ones({3}), 1.0}), "vjp", "float32[3]", "float32[2]");
}

TEST_CASE("jvp composes with itself, with grad and with function") {
  const auto slope = [](const auto& f) { return [=](In x) { return jvp(f, x, 1.0).second; }; };
  require_both_ways(tensor(12.0), slope(cube), 2.0);
  require_both_ways(tensor(18.0), slope(slope(cube)), 3.0);
  require_both_ways(tensor(18.0), slope(grad(function(cube))), 3.0);
  require_both_ways(tensor(18.0), grad(slope(function(cube))), 3.0);
  require_both_ways(tensor(6.0), slope(function(slope(function(slope(cube))))), 3.0);
}

TEST_CASE("nested derivatives do not confuse their directions") {
  const auto inner = [](In x) { return x * jvp([&](In y) { return x + y; }, 1.0, 1.0).second; };
  require_both_ways(tensor(1.0), [&](In x) { return jvp(inner, x, 1.0).second; }, 1.0);
  require_both_ways(tensor(1.0),
                    grad([](In x) { return x * grad([&](In y) { return x + y; })(1.0); }), 1.0);
}

TEST_CASE("jvp moves a struct's variables, and may read the primal") {
  const auto f = [](const Line& line) {
    REQUIRE(line.slope.item() == 2);
    return squared_line(line, 3.0);
  };
  const auto [y, slope] = jvp(f, Line(), std::vector{tensor(0.5), tensor(7.0)});
  require_equal(y, tensor(49.0));
  require_equal(slope, tensor(21.0));
  REQUIRE_ERROR(jvp(cube, ones({2}), ones({3})), "jvp", "float32[3]", "float32[2]");
}

TEST_CASE("a Jacobian has the result's axes, then the argument's") {
  const Tensor a = tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}});
  const auto f = [&](In x) { return matmul(a, x); };
  require_both_ways(a, jacobian(f), ones({3}));
  require_both_ways(a, jacobian(function(f)), ones({3}));
  require_both_ways(zeros({0, 3}), jacobian([](In x) { return x[Slice(0, 0)]; }), ones({3}));
}

TEST_CASE("a Hessian by a tree has a block for each pair of leaves") {
  using Pair = std::pair<Tensor, Tensor>;
  const auto blocks = hessian([](const Pair& p) { return sum(p.first * p.first) * p.second; })(
      {tensor({1.0, 2.0}), tensor(3.0)});
  require_equal(blocks[0].first, 6 * eye(2));
  require_equal(blocks[0].second, tensor({2.0, 4.0}));
  require_equal(blocks[1].first, tensor({2.0, 4.0}));
  require_equal(blocks[1].second, tensor(0.0));
}

TEST_CASE("a transform that throws leaves no interpreter behind") {
  const auto bad = [](In x) { return matmul(x, x); };
  REQUIRE_ERROR(grad(bad)(1.0), "matmul");
  REQUIRE_ERROR(jvp(bad, 1.0, 1.0), "matmul");
  REQUIRE_ERROR(vmap(bad)(ones({2})), "matmul", "float32[]");
  REQUIRE_ERROR(grad([](In x) { return x > 0; })(1.0), "grad", "floating", "bool");
  require_equal(grad(cube)(1.0), tensor(3.0));
}

TEST_CASE("a tensor that escapes from a transform is an error") {
  Tensor kept;
  const auto keeping = [&](In x) { return kept = x * 2; };
  jvp(keeping, 1.0, 1.0);
  REQUIRE_ERROR(kept + 1, "escaped from a jvp");
  vmap(keeping)(ones({2}));
  REQUIRE_ERROR(kept + 1, "escaped from a vmap");
}

}  // namespace
}  // namespace reel
