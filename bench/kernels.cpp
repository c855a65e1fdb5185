#include <reel/reel.h>

#include "workloads.h"

namespace bench {

using namespace reel;

Report knn(Inputs& draw, Mode mode) {
  const auto step = [](const Tensor& points, const Tensor& query) {
    const Tensor distance = sum(abs(points - query), 1);
    return std::pair{argmin(distance), distance};
  };
  const Tensor points = draw.real({5000, 784});
  const Tensor query = draw.real({784});
  return measure(mode, step, points, query);
}

Report gelu(Inputs& draw, Mode mode) {
  const auto step = [](const Tensor& x, const Tensor& gain, const Tensor& bias) {
    return reel::gelu(x * gain + bias, {.approximate = true});
  };
  const Tensor x = draw.real({2048, 1024}, 3);
  const Tensor gain = draw.real({1024});
  const Tensor bias = draw.real({1024});
  return measure(mode, step, x, gain, bias);
}

Report softmax(Inputs& draw, Mode mode) {
  const auto step = [](const Tensor& x, const Tensor& bias) {
    return reel::softmax(x * 0.5 + bias, -1);
  };
  const Tensor x = draw.real({2048, 1024}, 8);
  const Tensor bias = draw.real({1024});
  return measure(mode, step, x, bias);
}

Report layernorm(Inputs& draw, Mode mode) {
  const auto step = [](const Tensor& x, const Tensor& gain, const Tensor& bias,
                       const Tensor& upstream) {
    const std::tuple sources = {x, gain, bias};
    GradientTape tape;
    tape.watch(sources);
    const Tensor y = layer_norm(x, gain, bias);
    return std::pair{tape.gradient(y * upstream, sources), y};
  };
  const Tensor x = draw.real({1024, 768});
  const Tensor gain = draw.real({768});
  const Tensor bias = draw.real({768});
  const Tensor upstream = draw.real({1024, 768});
  return measure(mode, step, x, gain, bias, upstream);
}

Report matmul(Inputs& draw, Mode mode) {
  const auto step = [](const Tensor& a, const Tensor& b) { return reel::matmul(a, b); };
  const Tensor a = draw.real({1024, 1024});
  const Tensor b = draw.real({1024, 1024});
  return measure(mode, step, a, b);
}

}  // namespace bench
