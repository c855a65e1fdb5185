#include <cmath>

#include "reel/reel.h"
#include "tests/support/modes.h"

namespace reel {
namespace {

using In = const Tensor&;

auto clipped() {
  return custom_gradient([](In x) { return std::pair{x, [](In g) { return clip(g, -1, 1); }}; });
}

/// a·b, whose derivatives come from its rule alone.
auto opaque_product() {
  return custom_jvp([](In a, In b) {
    return std::pair{stop_gradient(a * b), [=](In da, In db) { return da * b + a * db; }};
  });
}

TEST_CASE("a custom gradient replaces the true one, wherever function stands") {
  const auto f = [](In x) { return clipped()(x) * tensor({5.0, 0.5, -5.0}); };
  const Tensor expected = tensor({1.0, 0.5, -1.0});
  require_both_ways(expected, grad(f), ones({3}));
  require_both_ways(expected, grad(function(f)), ones({3}));
  require_both_ways(tensor({5.0, 0.5, -5.0}), f, ones({3}));
}

TEST_CASE("a custom gradient applies to each example, inside or outside vmap") {
  const auto f = [](In shared, In x) { return clipped()(shared * x) * x; };
  const VmapOptions options{.in_axes = {std::nullopt, 0}};
  const Tensor xs = tensor({3.0, 0.5});
  require_both_ways(tensor({3.0, 0.25}), vmap(grad(f), options), tensor(1.0), xs);
  require_both_ways(tensor(3.25), grad(vmap(f, options)), tensor(1.0), xs);
  require_both_ways(tensor(3.25), grad(vmap(function(f), options)), tensor(1.0), xs);
}

TEST_CASE("a custom gradient takes any arguments, and is differentiated in turn") {
  const auto f = custom_gradient([](In x, In y, int power) {
    return std::pair{pow(x, power) * y, [=](In g) { return std::tuple{g * 10 * x * y, Tensor()}; }};
  });
  require_both_ways(tensor(60.0), grad(f), 2.0, 3.0, 2);
  require_both_ways(tensor(30.0), grad(grad(f)), 2.0, 3.0, 2);
  require_both_ways(tensor(30.0), grad(grad(function(f))), 2.0, 3.0, 2);
  require_both_ways(tensor(0.0), grad([&](In y) { return f(2.0, y, 2); }), 3.0);
  const auto slope = grad([&](In x) { return f(x, 3.0, 2); });
  require_both_ways(tensor(30.0), [&](In x) { return jvp(slope, x, 1.0).second; }, 2.0);
}

TEST_CASE("a custom gradient's mistakes are named") {
  REQUIRE_ERROR(jvp(clipped(), 1.0, 1.0), "jvp", "custom_jvp");
  const auto misshapen =
      custom_gradient([](In x) { return std::pair{x, [](In) { return ones({3}); }}; });
  REQUIRE_ERROR(grad(misshapen)(ones({2})), "custom_gradient", "float32[3]", "float32[2]");
  const auto too_few =
      custom_gradient([](In x, In) { return std::pair{x, [](In g) { return g; }}; });
  REQUIRE_ERROR(grad(too_few)(1.0, 2.0), "custom_gradient", "2 arguments", "got 1");
}

TEST_CASE("a custom jvp serves both modes, to any order") {
  const auto cube = [](In x) { return opaque_product()(opaque_product()(x, x), x); };
  const auto slope = [](const auto& f) { return [=](In x) { return jvp(f, x, 1.0).second; }; };
  require_both_ways(tensor(27.0), slope(cube), 3.0);
  require_both_ways(tensor(27.0), grad(cube), 3.0);
  require_both_ways(tensor(27.0), grad(function(cube)), 3.0);
  require_both_ways(tensor(18.0), grad(grad(cube)), 3.0);
  require_both_ways(tensor(18.0), slope(grad(cube)), 3.0);
  require_both_ways(tensor(18.0), grad(slope(function(cube))), 3.0);
  require_both_ways(tensor({3.0, 27.0}), grad(vmap(cube)), tensor({1.0, 3.0}));
  require_both_ways(tensor({3.0, 27.0}), slope(vmap(cube)), tensor({1.0, 3.0}));
}

TEST_CASE("check_gradients passes right rules, and names the element of a wrong one") {
  using Pair = std::pair<Tensor, Tensor>;
  const Pair at{tensor({1.0, 2.0}), tensor({3.0, -1.0})};
  REQUIRE_NOTHROW(
      check_gradients([](const Pair& p) { return opaque_product()(p.first, sin(p.second)); }, at,
                      {.order = 3, .forward = true}));
  REQUIRE_NOTHROW(check_gradients([](const nn::Linear& layer) { return tanh(layer(ones({2}))); },
                                  nn::Linear(2, 3), {.order = 2}));
  REQUIRE_ERROR(check_gradients([](In x) { return clipped()(x) * tensor({0.1, 5.0}); }, ones({2})),
                "check_gradients", "order 1", "element 1");
  const auto frozen_slope = custom_gradient(
      [](In x) { return std::pair{x * x, [=](In g) { return g * 2 * stop_gradient(x); }}; });
  REQUIRE_NOTHROW(check_gradients(frozen_slope, 2.0));
  REQUIRE_ERROR(check_gradients(frozen_slope, 2.0, {.order = 2}), "order 2");
}

}  // namespace
}  // namespace reel
