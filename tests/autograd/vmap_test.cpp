#include "reel/reel.h"
#include "tests/support/modes.h"

namespace reel {
namespace {

using In = const Tensor&;

Tensor inner(In a, In b) { return sum(a * b); }

TEST_CASE("vmap maps each argument along its own axis") {
  const Tensor m = tensor({{1.0, 2.0}, {3.0, 4.0}}), v = tensor({1.0, 10.0});
  require_both_ways(tensor({5.0, 25.0}), vmap(inner), m, m);
  require_both_ways(tensor({7.0, 22.0}), vmap(inner, {.in_axes = {0, 1}}), m, m);
  require_both_ways(tensor({21.0, 43.0}), vmap(inner, {.in_axes = {0, std::nullopt}}), m, v);
  require_both_ways(tensor({6.0, 14.0}), vmap(function(inner)), m, 2.0);
  require_both_ways(transpose(m), vmap([](In x) { return x; }, {.out_axis = -1}), m);
  require_both_ways(ones({2}), vmap([](In, int n) { return Tensor(1.0 * n); }), m, 1);
}

TEST_CASE("vmap nests, and takes an empty batch") {
  const auto times = [](In a, In b) { return a * b; };
  const auto outer =
      vmap(vmap(times, {.in_axes = {std::nullopt, 0}}), {.in_axes = {0, std::nullopt}});
  require_both_ways(tensor({{3, 4, 5}, {6, 8, 10}}), outer, tensor({1, 2}), tensor({3, 4, 5}));
  require_both_ways(zeros({0}), vmap(inner), ones({0, 3}), ones({0, 3}));
}

TEST_CASE("vmap and grad compose in both orders") {
  const Tensor w = tensor({1.0, 2.0}), xs = tensor({{1.0, 0.0}, {1.0, 1.0}, {0.0, 2.0}});
  const auto loss = [](In weights, In x) { return square(inner(weights, x)); };
  const VmapOptions shared{.in_axes = {std::nullopt, 0}};
  const Tensor each = tensor({{2.0, 0.0}, {6.0, 6.0}, {0.0, 16.0}});
  require_both_ways(each, vmap(grad(loss), shared), w, xs);
  require_both_ways(each, vmap(grad(function(loss)), shared), w, xs);
  require_both_ways(sum(each, 0), grad(vmap(loss, shared)), w, xs);
  require_both_ways(sum(each, 0), grad(vmap(function(loss), shared)), w, xs);
}

TEST_CASE("a tape inside vmap gives each example's gradient by a variable") {
  const Variable w(tensor(3.0));
  const auto slope = [&](In x) {
    GradientTape tape;
    return tape.gradient(square(w * x), w);
  };
  require_both_ways(tensor({6.0, 24.0}), vmap(slope), tensor({1.0, 2.0}));
}

TEST_CASE("vmap maps stacked variables, and assigns them") {
  const Variable stacked(tensor({1.0, 2.0}));
  const auto bump = [](const Variable& v, In x) {
    v.assign_add(x);
    return v * 10;
  };
  require_equal(vmap(bump)(stacked, tensor({1.0, 3.0})), tensor({20.0, 50.0}));
  require_equal(vmap(function(bump))(stacked, tensor({1.0, 3.0})), tensor({30.0, 80.0}));
  require_equal(function(vmap(bump))(stacked, tensor({1.0, 3.0})), tensor({40.0, 110.0}));
  require_equal(stacked, tensor({4.0, 11.0}));
}

TEST_CASE("each example draws differently, and the same however it is traced") {
  const auto noisy = [](In x) { return x + random::uniform({3}); };
  random::seed(5);
  const Tensor expected = random::uniform({4, 3}), next = random::uniform({2});
  const auto check = [&](const auto& f) {
    random::seed(5);
    require_equal(f(zeros({4})), expected);
    require_equal(random::uniform({2}), next);
  };
  check(vmap(noisy));
  check(function(vmap(noisy)));
  check(vmap(function(noisy)));
}

TEST_CASE("vmap of a traced function compiles once for each batch size") {
  const auto f = function(inner);
  for (int i = 0; i < 3; ++i) vmap(f)(ones({4, 2}), ones({4, 2}));
  REQUIRE(f.trace_count() == 1);
  REQUIRE(f.compile_count() == 1);
}

TEST_CASE("vmap says what it cannot do") {
  REQUIRE_ERROR(vmap(inner)(ones({2, 3}), ones({4, 3})), "vmap", "2", "float32[4, 3]");
  REQUIRE_ERROR(vmap(inner)(ones({2}), tensor(1.0)), "vmap", "argument 1", "in_axes");
  REQUIRE_ERROR(vmap(inner)(1.0, 2.0), "vmap", "axis of examples");
  REQUIRE_ERROR(vmap([](In x) { return x * x.item(); })(ones({2})), "item", "vmap");
  const Variable total(tensor(0.0));
  const auto adding = [&](In x) {
    total.assign_add(x);
    return x;
  };
  REQUIRE_ERROR(vmap(adding)(ones({2})), "assign", "vmap");
  require_equal(total, tensor(0.0));
}

}  // namespace
}  // namespace reel
