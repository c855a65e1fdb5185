#include "reel/reel.h"
#include "tests/support/modes.h"

namespace reel {
namespace {

using In = const Tensor&;

Tensor cube(In x) { return x * x * x; }

TEST_CASE("recompute changes no derivative, and composes with everything") {
  const auto f = recompute(cube);
  require_both_ways(tensor(27.0), f, tensor(3.0));
  require_both_ways(tensor(27.0), grad(f), 3.0);
  require_both_ways(tensor(18.0), grad(grad(recompute(f))), 3.0);
  require_both_ways(tensor(18.0), grad(grad(function(f))), 3.0);
  require_both_ways(tensor(27.0), grad(recompute(function(cube))), 3.0);
  require_both_ways(tensor(18.0), grad(recompute(grad(cube))), 3.0);
  require_both_ways(tensor(18.0), grad([&](In x) { return jvp(f, x, 1.0).second; }), 3.0);
  require_both_ways(tensor({3.0, 27.0}), grad(vmap(f)), tensor({1.0, 3.0}));
  require_both_ways(tensor({3.0, 27.0}), vmap(grad(f)), tensor({1.0, 3.0}));
}

TEST_CASE("gradients reach what a recomputed function captures") {
  const Variable w(tensor(2.0));
  const auto slopes = [&](In x) {
    GradientTape tape;
    tape.watch(x);
    const Tensor y = recompute([&] { return w * w * x; })();
    return stack(leaves(tape.gradient(y, std::tuple{w, x})));
  };
  require_both_ways(tensor({12.0, 4.0}), slopes, tensor(3.0));
}

TEST_CASE("recompute replays its draws, and repeats no assignment") {
  const Variable calls(tensor(0));
  const auto noisy = recompute([&](In x) {
    calls.assign_add(1);
    return x * random::uniform(x.shape());
  });
  random::seed(3);
  const Tensor draw = random::uniform({5}), next = random::uniform({5});
  int expected_calls = 0;
  const auto check = [&](const auto& f, In expected) {
    random::seed(3);
    require_equal(f(ones({5})), expected);
    require_equal(random::uniform({5}), next);
    REQUIRE(calls.item<int>() == ++expected_calls);
  };
  check(grad(noisy), draw);
  check(function(grad(noisy)), draw);
  check(grad(function(noisy)), draw);
  check(jacobian(noisy), eye(5) * draw);
  check(grad(vmap(noisy)), draw);
}

TEST_CASE("recomputing 16 segments of 256 layers cuts the peak memory at least fourfold") {
  constexpr int kSegments = 16, kLayersInSegment = 16;
  random::seed(1);
  const Tensor weight = random::normal({32, 32}) / 5, input = random::normal({512, 32});
  const bool traced = GENERATE(false, true);
  const bool has_products = GENERATE(false, true);
  CAPTURE(traced, has_products);
  const auto segment = [&](Tensor x) {
    for (int i = 0; i < kLayersInSegment; ++i) x = tanh(has_products ? matmul(x, weight) : 1.1 * x);
    return x;
  };
  const auto measure = [&](const auto& part) {
    const auto slope = grad([&](Tensor x) {
      for (int i = 0; i < kSegments; ++i) x = part(x);
      return x;
    });
    reset_peak_memory();
    const int64_t before = memory_stats().in_use;
    const Tensor result = traced ? function(slope)(input) : slope(input);
    return std::pair{result, memory_stats().peak - before};
  };
  const auto [kept, kept_bytes] = measure(segment);
  const auto [recomputed, recomputed_bytes] = measure(recompute(segment));
  require_close(recomputed, kept);
  REQUIRE(4 * recomputed_bytes <= kept_bytes);
}

}  // namespace
}  // namespace reel
