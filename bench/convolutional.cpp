#include <reel/reel.h>

#include <cmath>

#include "workloads.h"

namespace bench {

using namespace reel;

namespace {

/// A 3 by 3 convolution that keeps the image's size, then ReLU, then pooling that halves it.
struct Stage {
  Stage(Inputs& draw, int inputs, int outputs) {
    const double scale = 1 / std::sqrt(9 * inputs);
    weight = Variable(transpose(draw.real({3, 3, inputs, outputs}, scale), {3, 2, 0, 1}));
    bias = Variable(draw.real({outputs}, scale));
  }

  Tensor operator()(const Tensor& x) const {
    return max_pool2d(relu(conv2d(x, weight, bias, {.padding = 1})), 2);
  }

  Variable weight, bias;
  REEL_FIELDS(weight, bias)
};

struct Classifier {
  Tensor operator()(const Tensor& x) const { return head(flatten(second(first(x)), 1)); }

  Stage first, second;
  nn::Linear head;
  REEL_FIELDS(first, second, head)
};

}  // namespace

Report cnn(Inputs& draw, Mode mode) {
  const Classifier net{{draw, 1, 32}, {draw, 32, 64}, draw.linear(7 * 7 * 64, 10)};
  const Tensor images = draw.real({64, 28, 28, 1});
  const Tensor labels = draw.index({64}, 10);
  const optim::Adam adam(net);

  const auto step = [&](const Tensor& x, const Tensor& y) {
    return adam.minimize([&] { return nn::cross_entropy(net(x), y); });
  };
  return measure(mode, step, images, labels);
}

}  // namespace bench
