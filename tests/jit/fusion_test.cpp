// How many kernels the usual formulas become.
#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

template <class F, class... Sizes>
int kernels(F body, const Sizes&... shapes) {
  return function(body).concrete(TensorSpec(shapes, float32)...).kernel_count();
}

using X = const Tensor&;

TEST_CASE("elementwise chains and movement are one kernel") {
  CHECK(kernels([](X x) { return gelu(transpose(x)[Slice(1, 9)]) + 1; }, Shape{64, 100}) == 1);
  CHECK(kernels([](X x) { return transpose(x)[0]; }, Shape{64, 100}) == 0);
}

TEST_CASE("what only an empty result reads is not computed") {
  CHECK(kernels([](X x) { return exp(matmul(x, x)[Slice(0, 0)]); }, Shape{16, 16}) == 0);
}

TEST_CASE("softmax and layer norm are one kernel each") {
  CHECK(kernels([](X x) { return softmax(x); }, Shape{512, 300}) == 1);
  CHECK(kernels([](X x) { return log_softmax(x); }, Shape{512, 300}) == 1);
  CHECK(kernels([](X x, X w, X b) { return layer_norm(x, w, b); }, Shape{512, 300}, Shape{300},
                Shape{300}) == 1);
}

TEST_CASE("layer norm's gradient is one pass, and one kernel to finish its column sums") {
  const auto gradients = [](X x, X w, X b, X cotangent) {
    GradientTape tape;
    tape.watch(std::tuple{x, w, b});
    return tape.gradient(layer_norm(x, w, b) * cotangent, std::tuple{x, w, b});
  };
  CHECK(kernels(gradients, Shape{512, 300}, Shape{300}, Shape{300}, Shape{512, 300}) == 2);
}

TEST_CASE("a small product takes its bias and activation into its kernel") {
  CHECK(kernels([](X x, X w, X b) { return relu(matmul(x, transpose(w)) + b); }, Shape{32, 64},
                Shape{48, 64}, Shape{48}) == 1);
}

TEST_CASE("an Adam update is a scalar prelude and one kernel for each variable") {
  const Shape first{300, 200}, second{100, 70}, third{9000};
  optim::Adam adam(
      std::vector{Variable(zeros(first)), Variable(zeros(second)), Variable(zeros(third))});
  CHECK(kernels([&](X a, X b, X c) { adam.apply({a, b, c}); }, first, second, third) == 4);
}

}  // namespace
}  // namespace reel
