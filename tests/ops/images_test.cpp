// The corners and the errors of convolution, pooling, resizing and attention.
#include <cmath>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

using In = const Tensor&;

Tensor sequence(const detail::Literal& values) { return expand_dims(tensor(values), -1); }

void require_both_ways(const std::function<Tensor(In)>& f, In x, In expected,
                       Caller caller = Caller()) {
  require_close(f(x), expected, 1e-6, caller);
  require_close(function([&](In input) { return f(input); })(x), expected, 1e-6, caller);
}

TEST_CASE("padding never wins a pooling window, and no window lies wholly outside the input") {
  const auto pool = [](In x) { return max_pool1d(x, 2, {.padding = 1, .ceil_mode = true}); };
  require_both_ways(pool, sequence({-1.0, -2.0, -3.0}), sequence({-1.0, -2.0}));
  require_both_ways(pool, sequence({-1, -2, -3}), sequence({-1, -2}));
  REQUIRE_ERROR(max_pool1d(zeros({2, 1}), 2, {.padding = 1, .dilation = 3}), "max_pool1d",
                "holds nothing");
}

TEST_CASE("elements that tie in a pooling window share its gradient") {
  const Tensor image = reshape(tensor({7.0, 7.0, 1.0, 7.0}), {2, 2, 1});
  require_both_ways(grad([](In x) { return max_pool2d(x, 2); }), image,
                    cast(image == 7, float32) / 3);
  require_both_ways(grad([](In x) { return max_pool1d(x, 2, {.stride = 1}); }),
                    sequence({7.0, 7.0, 1.0}), sequence({0.5, 1.5, 0.0}));
}

TEST_CASE("a query that may attend to nothing gives zeros, and zero gradients") {
  const Tensor allowed = tensor({{true, false}, {false, false}});
  for (const Tensor& mask : {allowed, where(allowed, 0.0, -INFINITY)}) {
    const auto attend = [&](In x) {
      return scaled_dot_product_attention(x, x, x, {.attn_mask = mask});
    };
    const Tensor x = tensor({{1.0, 2.0}, {3.0, 4.0}});
    require_both_ways(attend, x, tensor({{1.0, 2.0}, {0.0, 0.0}}));
    require_both_ways(grad(attend), x, tensor({{1.0, 1.0}, {0.0, 0.0}}));
  }
}

TEST_CASE("a convolution promotes its arguments, and integers give float32") {
  require_equal(conv1d(sequence({1, 2, 3}), tensor({{{1, 10}}})), sequence({21.0, 32.0}));
  REQUIRE(conv1d(zeros({3, 1}), zeros({1, 1, 2}), zeros({1}, float64)).dtype() == float64);
}

TEST_CASE("a convolution says what does not fit") {
  const Tensor x = zeros({1, 4, 4, 2}), weight = zeros({3, 2, 3, 3});
  REQUIRE_ERROR(conv2d(zeros({1, 2, 4, 4}), weight), "conv2d", "2 channels on the last axis");
  REQUIRE_ERROR(conv2d(zeros({4, 2}), weight), "[batch, height, width, channels]");
  REQUIRE_ERROR(conv2d(x, zeros({3, 2, 3})), "4 axes");
  REQUIRE_ERROR(conv2d(x, weight, zeros({2})), "bias", "3 outputs");
  REQUIRE_ERROR(conv2d(x, weight, {.stride = 0}), "stride", "got 0");
  REQUIRE_ERROR(conv2d(x, weight, {.padding = {0, -1}}), "padding", "got -1");
  REQUIRE_ERROR(conv2d(x, weight, {.dilation = 2}), "at least 5, got 4");
  REQUIRE_ERROR(conv2d(x, weight, {.groups = 2}), "groups must divide");
  REQUIRE_ERROR(conv1d(x[0], weight[0], {.stride = {1, 2}}), "conv1d", "one number");
  REQUIRE_ERROR(conv_transpose2d(x, zeros({2, 1, 1, 1}), {.output_padding = 1}), "output padding");
  REQUIRE_ERROR(conv_transpose2d(x, zeros({2, 1, 1, 1}), {.padding = 3}), "whole result");
}

TEST_CASE("pooling, resizing and attention say what does not fit") {
  const Tensor x = zeros({1, 4, 4, 2});
  REQUIRE_ERROR(max_pool2d(x, 5), "max_pool2d", "at least 5");
  REQUIRE_ERROR(avg_pool2d(x, 2, {.padding = 2}), "avg_pool2d", "half of the kernel");
  REQUIRE_ERROR(resize(x, {3}), "resize", "a size for each axis");
  REQUIRE_ERROR(resize(x, {3, 3}, {.align_corners = true}), "bilinear");
  REQUIRE_ERROR(resize(zeros({0, 1}), {3}), "must not be empty");
  REQUIRE_ERROR(scaled_dot_product_attention(x, zeros({4, 3}), x), "[..., keys, width]");
  REQUIRE_ERROR(scaled_dot_product_attention(x, x, x, {.attn_mask = zeros({3})}), "broadcast");
  REQUIRE_ERROR(scaled_dot_product_attention(x, x, x, {.attn_mask = arange(4)}),
                "bool or floating");
}

}  // namespace
}  // namespace reel
