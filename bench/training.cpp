#include <reel/reel.h>

#include "workloads.h"

namespace bench {

using namespace reel;

namespace {

struct Perceptron {
  Perceptron(Inputs& draw, const std::vector<int>& widths) {
    for (size_t i = 1; i < widths.size(); ++i)
      layers.push_back(draw.linear(widths[i - 1], widths[i]));
  }

  Tensor operator()(Tensor x) const {
    for (size_t i = 0; i + 1 < layers.size(); ++i) x = relu(layers[i](x));
    return layers.back()(x);
  }

  std::vector<nn::Linear> layers;
  REEL_FIELDS(layers)
};

Tensor huber(const Tensor& difference) {
  const Tensor error = abs(difference);
  return mean(where(error < 1.0, 0.5 * error * error, error - 0.5));
}

}  // namespace

Report dqn(Inputs& draw, Mode mode) {
  constexpr double kDiscount = 0.99;
  constexpr double kTau = 0.01;
  const Perceptron net(draw, {8, 64, 64, 4});
  const Perceptron target(draw, {8, 64, 64, 4});
  const Tensor states = draw.real({64, 8});
  const Tensor actions = draw.index({64}, 4);
  const Tensor rewards = draw.real({64}, 2);
  const Tensor next_states = draw.real({64, 8});
  const optim::Adam adam(net);

  const auto step = [&](const Tensor& state, const Tensor& action, const Tensor& reward,
                        const Tensor& next_state) {
    const Tensor goal = reward + kDiscount * max(target(next_state), 1);
    Tensor loss = adam.minimize([&] {
      return huber(squeeze(take_along_axis(net(state), expand_dims(action, 1), 1), 1) - goal);
    });
    tree_map([](const Variable& t, const Variable& p) { t.assign(kTau * p + (1 - kTau) * t); },
             target, net);
    return loss;
  };
  return measure(mode, step, states, actions, rewards, next_states);
}

Report mlp(Inputs& draw, Mode mode) {
  const Perceptron net(draw, {784, 256, 128, 10});
  const Tensor images = draw.real({128, 784});
  const Tensor labels = draw.index({128}, 10);
  const optim::Adam adam(net);

  const auto step = [&](const Tensor& x, const Tensor& y) {
    return adam.minimize([&] { return nn::cross_entropy(net(x), y); });
  };
  return measure(mode, step, images, labels);
}

}  // namespace bench
