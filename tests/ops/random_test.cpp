// Statistical bounds are five standard errors wide, and every draw is seeded.
#include <cmath>
#include <numbers>
#include <thread>

#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

namespace {

constexpr int kSamples = 100'000;

/// Requires that `events` occur with about `probability`.
void require_frequency(const Tensor& events, double probability) {
  const double error = std::sqrt(probability * (1 - probability) / kSamples);
  REQUIRE(std::abs(mean(cast(events, float64)).item() - probability) < 5 * error);
}

Tensor draw_on_new_thread() {
  Tensor drawn;
  std::thread([&] { drawn = random::uniform({4}); }).join();
  return drawn;
}

}  // namespace

TEST_CASE("the first draw of seed 0 is Philox4x32-10's known answer for zeros") {
  // Its first two words are 6627e8d5 and e169c58d.
  const double drawn = random::uniform({}, float64, {.generator = random::Generator(0)}).item();
  CHECK(drawn == static_cast<double>(0xe169c58d6627e8d5 >> 11) * 0x1p-53);
}

TEST_CASE("draws differ, and a seed repeats them") {
  random::seed(7);
  const Tensor first = random::uniform({8});
  const Tensor second = random::uniform({8});
  CHECK(all(first != second).item<bool>());
  random::seed(7);
  require_equal(random::uniform({8}), first);
  require_equal(random::uniform({8}), second);
}

TEST_CASE("a draw advances its own generator by one, whatever its size and kind") {
  random::seed(7);
  const random::Generator generator(7);
  random::normal({1000}, float64, {.generator = generator});
  random::randint(0, 5, {0}, int32, {.generator = generator});
  CHECK(generator.counter.item() == 2);
  CHECK(random::default_generator().counter.item() == 0);
}

TEST_CASE("a clone of a generator repeats its draws") {
  const random::Generator generator(3);
  random::uniform({}, float32, {.generator = generator});
  const random::Generator twin = clone(generator);
  require_equal(random::normal({4}, float32, {.generator = twin}),
                random::normal({4}, float32, {.generator = generator}));
}

TEST_CASE("each thread has its own stream, which a seed repeats") {
  random::seed(7);
  const Tensor own = random::uniform({4});
  const Tensor first = draw_on_new_thread();
  const Tensor second = draw_on_new_thread();
  CHECK(all((own != first) & (own != second) & (first != second)).item<bool>());
  random::seed(7);
  require_equal(draw_on_new_thread(), first);
}

TEST_CASE("uniform draws are even, and at least 0 and below 1, in every dtype") {
  const DType dtype = GENERATE(float16, bfloat16, float32, float64);
  random::seed(1);
  const Tensor x = random::uniform({kSamples}, dtype);
  CHECK(x.dtype() == dtype);
  CHECK(min(x).item() >= 0);
  CHECK(max(x).item() < 1);
  for (const double bound : {0.125, 0.5, 0.875}) require_frequency(x < bound, bound);
}

TEST_CASE("normal draws follow the normal distribution, and neighbours are independent") {
  const DType dtype = GENERATE(float16, float32, float64);
  random::seed(2);
  const Tensor x = random::normal({kSamples + 1}, dtype);
  CHECK(x.dtype() == dtype);
  for (const double bound : {-3.0, -1.0, 0.0, 0.5, 2.0}) {
    require_frequency(x < bound, std::erfc(-bound / std::numbers::sqrt2) / 2);
  }
  require_frequency((x[Slice(0, -1)] > 0) & (x[Slice(1, std::nullopt)] > 0), 0.25);
}

TEST_CASE("randint draws each integer of its range equally often") {
  random::seed(3);
  const Tensor x = random::randint(-2, 3, {kSamples});
  CHECK(x.dtype() == int32);
  CHECK(all((x >= -2) & (x < 3)).item<bool>());
  for (int value = -2; value < 3; ++value) require_frequency(x == value, 0.2);
}

TEST_CASE("randint takes tensors as bounds, and the widest ranges") {
  random::seed(4);
  require_equal(random::randint(tensor({3, 7}), tensor({4, 8}), {2, 2}), tensor({{3, 7}, {3, 7}}));
  CHECK(max(random::randint(0, 256, {kSamples}, uint8)).item() == 255);
  require_frequency(random::randint(INT64_MIN, INT64_MAX, {kSamples}, int64) < 0, 0.5);
}

TEST_CASE("a draw that cannot be made throws, and does not advance the generator") {
  random::seed(5);
  REQUIRE_ERROR(random::uniform({2}, int32), "random::uniform", "floating", "int32");
  REQUIRE_ERROR(random::normal({-1}), "random::normal");
  REQUIRE_ERROR(random::randint(5, 3, {2}), "random::randint", "positive", "-2");
  REQUIRE_ERROR(random::randint(0, 257, {2}, uint8), "257", "uint8");
  REQUIRE_ERROR(random::randint(0, 2.5, {2}), "random::randint", "integers");
  CHECK(random::default_generator().counter.item() == 0);
}
