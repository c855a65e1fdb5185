// Convolutions large enough for oneDNN and for several threads. Their elements are small integers,
// so every order of summation is exact.
#include <thread>

#include "reel/reel.h"
#include "tests/backends/thread_count.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

using In = const Tensor&;

struct Case {
  Shape image, filter;
  ConvOptions options;
};

Tensor integers(const Shape& shape) { return cast(random::randint(-3, 4, shape), float32); }

/// One product for each element of the window, with no convolution kernel.
Tensor by_shifted_products(In x, In weight, const ConvOptions& options) {
  const auto [down, across] = options.padding;
  const Tensor padded = pad(x, {{0, 0}, {down, down}, {across, across}, {0, 0}});
  const auto shifted = [&](int axis, int64_t k, int64_t stride, int64_t dilation) {
    return Slice(k * dilation, padded.size(axis) - ((weight.size(axis + 1) - 1 - k) * dilation),
                 stride);
  };
  Tensor total = 0;
  for (int64_t i = 0; i < weight.size(2); ++i) {
    for (int64_t j = 0; j < weight.size(3); ++j) {
      const Tensor part =
          padded.at(Slice(), shifted(1, i, options.stride.height, options.dilation.height),
                    shifted(2, j, options.stride.width, options.dilation.width));
      total +=
          einsum("nhwgi,goi->nhwgo",
                 reshape(part, {part.size(0), part.size(1), part.size(2), options.groups, -1}),
                 reshape(weight.at(Slice(), Slice(), i, j), {options.groups, -1, weight.size(1)}));
    }
  }
  return flatten(total, 3);
}

std::vector<Tensor> with_gradients(const auto& convolve, In x, In weight, In upstream) {
  GradientTape tape;
  tape.watch(std::tuple{x, weight});
  const Tensor y = convolve(x, weight);
  const auto [by_x, by_weight] = tape.gradient(y * upstream, std::tuple{x, weight});
  return {y, by_x, by_weight};
}

TEST_CASE("large convolutions and their gradients are exact on any number of threads") {
  const std::vector<Case> cases = {
      {{5, 14, 14, 32}, {24, 32, 3, 3}, {.padding = 1}},
      {{7, 28, 28, 1}, {32, 1, 3, 3}, {.padding = 1}},
      {{1, 61, 40, 3}, {17, 3, 7, 7}, {.stride = 2, .padding = 3}},
      {{1, 33, 20, 19}, {21, 19, 3, 2}, {.stride = {2, 1}, .padding = {2, 0}, .dilation = {3, 2}}},
      {{3, 20, 20, 48}, {48, 1, 3, 3}, {.padding = 1, .groups = 48}},
      {{2, 16, 16, 24}, {36, 8, 3, 3}, {.groups = 3}},
      {{2, 16, 16, 64}, {64, 64, 1, 1}, {.stride = 2}},
      {{1, 2, 40, 32}, {32, 32, 2, 2}, {.padding = 9}},
  };
  for (const Case& each : cases) {
    CAPTURE(each.image, each.filter);
    const auto convolve = [&](In x, In w) { return conv2d(x, w, each.options); };
    const auto reference = [&](In x, In w) { return by_shifted_products(x, w, each.options); };
    const Tensor x = integers(each.image), weight = integers(each.filter);
    const Tensor upstream = integers(convolve(x, weight).shape());
    const std::vector<Tensor> expected = with_gradients(reference, x, weight, upstream);
    for (const DType dtype : {float32, float64}) {
      for (const int count : {1, 3}) {
        const ThreadCount threads(count);
        const std::vector<Tensor> actual =
            with_gradients(convolve, cast(x, dtype), cast(weight, dtype), upstream);
        for (size_t i = 0; i < actual.size(); ++i)
          require_equal(actual[i], cast(expected[i], dtype));
      }
    }
  }
}

TEST_CASE("threads may run one convolution at once") {
  const Tensor x = integers({2, 12, 12, 16}), weight = integers({16, 16, 3, 3});
  std::vector<Tensor> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int round = 0; round < 20; ++round) results[i] = conv2d(x + i, weight);
      });
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    require_equal(results[i], by_shifted_products(x + i, weight, {}));
  }
}

TEST_CASE("a convolution flushes subnormals only when asked, on every thread") {
  const ThreadCount threads(2);
  const Tensor x = full({2, 8, 8, 32}, 0x1p-140), weight = ones({32, 32, 3, 3});
  set_flush_subnormals(true);
  const Tensor flushed = conv2d(x, weight);
  set_flush_subnormals(false);
  require_equal(flushed, zeros({2, 6, 6, 32}));
  require_equal(conv2d(x, weight), full({2, 6, 6, 32}, 288 * 0x1p-140));
}

}  // namespace
}  // namespace reel
