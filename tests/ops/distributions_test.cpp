// Draws against their distribution functions and moments. Seeds are fixed, and each bound is one
// that a right sampler passes at least 999 times in 1000.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "tests/ops/modes.h"

namespace reel {
namespace {

using In = const Tensor&;
using Sampler = std::function<Tensor(const random::DrawOptions&)>;

constexpr int64_t kCount = 40'000;

random::DrawOptions seeded() { return {.generator = random::Generator(11)}; }

/// Kolmogorov and Smirnov's test.
void require_distribution(const Tensor& draws, const std::function<double(double)>& cdf) {
  std::vector<double> sorted = draws.to_vector<double>();
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(sorted.size());
  double distance = 0, below = 0.5;
  for (const double x : sorted) distance = std::max(distance, std::abs(cdf(x) - (below++ / count)));
  REQUIRE(distance * std::sqrt(count) < 1.95);
}

/// Requires the means along the first axis within four standard errors of `expected`.
void require_mean(const Tensor& draws, const Tensor& expected) {
  const Tensor x = cast(draws, float64);
  INFO(mean(x, 0));
  REQUIRE(all(abs(mean(x, 0) - expected) <= 4 * stddev(x, 0) / sqrt(x.size(0))).item<bool>());
}

TEST_CASE("truncated normal draws follow their distribution, far in the tails too") {
  const auto [low, high] = GENERATE(table<double, double>(
      {{-2, 2}, {0, INFINITY}, {-0.1, 0.3}, {4.5, 9}, {5.1, 5.3}, {12, INFINITY}, {-30, -20}}));
  const double side = low + high < 0 ? -1 : 1;
  const auto beyond = [=](double x) { return std::erfc(side * x / std::numbers::sqrt2); };
  const double first = beyond(low), last = beyond(high);
  const DType dtype = GENERATE(float32, float64);
  require_distribution(random::truncated_normal(low, high, {kCount}, dtype, seeded()),
                       [&](double x) { return (beyond(x) - first) / (last - first); });
}

TEST_CASE("gamma draws follow their distribution") {
  const auto draw = [](double alpha) { return random::gamma(alpha, {kCount}, {}, seeded()); };
  require_distribution(draw(0.5), [](double x) { return std::erf(std::sqrt(x)); });
  require_distribution(draw(1), [](double x) { return -std::expm1(-x); });
  require_distribution(draw(3),
                       [](double x) { return 1 - (std::exp(-x) * (1 + x + (x * x / 2))); });
  require_mean(draw(1e6), 1e6);
}

TEST_CASE("a gamma draw moves with its shape as its quantile does") {
  const Mode run = EACH_MODE();
  const Tensor alpha = tensor({0.3, 1.0, 7.5, 2e3, 1e6}, float64);
  const auto slopes = [](In each) {
    GradientTape tape;
    tape.watch(each);
    const Tensor x = random::gamma(each, each.shape(), {}, seeded());
    return stack({x, tape.gradient(x, each)});
  };
  const Tensor both = run(slopes, tile(alpha, {4000, 1}));
  // E[x] = a and E[x^2] = a (a + 1).
  require_mean(both[1], 1);
  require_mean(2 * both[0] * both[1], 2 * alpha + 1);
}

TEST_CASE("bernoulli and categorical draws have their probabilities") {
  const Tensor p = tensor({0.0, 0.1, 0.5, 1.0});
  require_mean(random::bernoulli(p, {kCount, 4}, seeded()), p);
  const Tensor chances = tensor({{0.25, 0.75, 0.0}, {0.0, 0.5, 0.5}});
  require_mean(one_hot(random::categorical(log(chances) + 1000, {kCount, 2}, seeded()), 3),
               chances);
  require_equal(random::categorical(log(eye(3))), arange(3, int64));
}

TEST_CASE("every permutation is equally likely") {
  const random::DrawOptions options = seeded();
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 6000; ++i) ++counts[random::permutation(3, options).to_vector<int>()];
  REQUIRE(counts.size() == 6);
  for (const auto& [order, count] : counts) CHECK(std::abs(count - 1000) < 120);
  const Tensor rows = reshape(arange(40), {20, 2});
  require_equal(random::permutation(rows, seeded()), rows[random::permutation(20, seeded())]);
}

TEST_CASE("draws keep to their range in every dtype") {
  const DType dtype = GENERATE(float16, bfloat16, float32, float64);
  const Tensor x = random::truncated_normal(0.1, 0.7, {kCount}, dtype, seeded());
  CHECK(x.dtype() == dtype);
  CHECK(all((x >= 0.1) & (x <= 0.7)).item<bool>());
  CHECK(all(random::gamma(1e-3, {kCount}, dtype, seeded()) > 0).item<bool>());
}

TEST_CASE("each draw advances its generator by one, and is the same traced") {
  for (const Sampler& sampler : std::initializer_list<Sampler>{
           [](auto& options) { return random::truncated_normal(-1, 2, {37}, float32, options); },
           [](auto& options) { return random::truncated_normal(6, 7, {37}, float64, options); },
           [](auto& options) { return random::bernoulli(0.3, {37}, options); },
           [](auto& options) { return random::categorical(zeros({37, 5}), options); },
           [](auto& options) { return random::gamma(tensor({0.4, 9.0}), {19, 2}, {}, options); },
           [](auto& options) { return random::permutation(37, options); }}) {
    const random::DrawOptions eager = seeded(), compiled = seeded();
    auto traced = function([&] { return sampler(compiled); });
    for (int call = 1; call <= 2; ++call) {
      require_close(traced(), sampler(eager), 1e-6);
      CHECK(eager.generator->counter.item<int>() == call);
      CHECK(compiled.generator->counter.item<int>() == call);
    }
  }
}

TEST_CASE("impossible parameters are refused") {
  const Mode run = EACH_MODE();
  REQUIRE_ERROR(run([](In p) { return random::bernoulli(p); }, 1.5), "bernoulli", "[0, 1]");
  REQUIRE_ERROR(run([](In a) { return random::gamma(a, {2}); }, 0.0), "gamma", "positive");
  REQUIRE_ERROR(run([](In a) { return random::gamma(a, {2}); }, ones({3})), "broadcast");
  REQUIRE_ERROR(run([](In a) { return random::truncated_normal(a, 0, {2}); }, 1), "below high");
  for (const double logit : {NAN, INFINITY, -INFINITY}) {
    REQUIRE_ERROR(run([](In x) { return random::categorical(x); }, full({2}, logit)), "finite");
  }
}

}  // namespace
}  // namespace reel
