// When a tape records, and what it keeps.
#include <memory>
#include <optional>

#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

TEST_CASE("a target from outside the recording is an error, and leaves the tape usable") {
  const Variable w(tensor(3.0));
  const Tensor before = w * w;
  GradientTape tape;
  const Tensor during = w * w;
  Tensor paused;
  {
    const PauseRecording pause;
    paused = w * w;
  }
  tape.stop();
  const Tensor after = w * w;
  for (const Tensor& target : {before, paused, after}) {
    REQUIRE_ERROR(tape.gradient(target, w), "gradient", "not recording");
  }
  CHECK(tape.gradient(during, w).item() == 6);
}

TEST_CASE("a recorded target that depends on nothing gives zeros") {
  const Variable w(ones({2}));
  GradientTape tape;
  require_equal(tape.gradient(sum(ones({3})), w), zeros({2}));
}

TEST_CASE("a target must be floating") {
  const Variable w(ones({2}));
  GradientTape tape;
  REQUIRE_ERROR(tape.gradient(argmax(w), w), "must be floating", "int64[]");
}

TEST_CASE("a second gradient needs a persistent tape") {
  const Variable w(tensor(3.0));
  GradientTape tape;
  const Tensor y = w * w;
  tape.gradient(y, w);
  REQUIRE_ERROR(tape.gradient(y, w), "gradient", "persistent");
}

TEST_CASE("pauses nest, and a tape begun inside one records") {
  const Variable w(tensor(3.0));
  GradientTape outer;
  Tensor slope;
  {
    const PauseRecording pause;
    {
      const PauseRecording again;
    }
    GradientTape inner;
    slope = inner.gradient(w * w, w);
  }
  CHECK(slope.item() == 6);
  CHECK(outer.gradient(slope * w, w).item() == 6);
}

TEST_CASE("tapes and pauses end in any order") {
  const Variable w(tensor(3.0));
  auto first = std::make_unique<GradientTape>();
  GradientTape second;
  std::optional<PauseRecording> pause(std::in_place);
  GradientTape third;
  first.reset();
  pause.reset();
  const Tensor y = w * w * w;
  const Tensor slope = second.gradient(y, w);
  CHECK(slope.item() == 27);
  CHECK(third.gradient(slope, w).item() == 18);
}

TEST_CASE("a tape keeps only what its rules read, and frees that with its gradient") {
  constexpr int64_t kBytes = 1 << 20;
  const int64_t start = memory_stats().in_use;
  const Tensor x = zeros({kBytes / 4});
  const int64_t each = memory_stats().in_use - start;
  const auto tensors_alive = [&] { return (memory_stats().in_use - start) / each; };
  GradientTape tape;
  tape.watch(x);
  Tensor y = x;
  for (int i = 0; i < 3; ++i) y = tanh((y + x) * 0.5 - 1);
  y = sum(y);
  CHECK(tensors_alive() == 4);
  tape.gradient(y, x);
  CHECK(tensors_alive() == 1);
}
