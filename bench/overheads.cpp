#include <reel/reel.h>

#include "workloads.h"

namespace bench {

using namespace reel;

Report call(Inputs& draw, Mode mode) {
  const auto step = [](const Tensor& a, const Tensor& b) { return a + b; };
  const Tensor a = draw.real({16});
  const Tensor b = draw.real({16});
  return measure(mode, step, a, b);
}

Report chain(Inputs& draw, Mode mode) {
  const auto step = [](const Tensor& x, const Tensor& w) {
    GradientTape tape;
    tape.watch(w);
    Tensor y = x;
    for (int i = 0; i < 50; ++i) y = y * w + x;
    return std::pair{tape.gradient(y, w), y};
  };
  const Tensor x = draw.real({16});
  const Tensor w = draw.real({16}, 0.9);
  return measure(mode, step, x, w);
}

}  // namespace bench
