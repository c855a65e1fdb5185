#include <cmath>

#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

TEST_CASE("Linear maps the last axis by a weight with a row for each output") {
  const nn::Linear layer(3, 2);
  layer.weight.assign(tensor({{1.0, 2.0, 3.0}, {0.0, -1.0, 1.0}}));
  layer.bias.assign(tensor({10.0, 20.0}));
  require_equal(layer(tensor({1.0, 1.0, 2.0})), tensor({19.0, 21.0}));
  require_equal(layer(tensor({{{1.0, 0.0, 0.0}}, {{0.0, 1.0, 0.0}}})),
                tensor({{{11.0, 20.0}}, {{12.0, 19.0}}}));
  REQUIRE_ERROR(layer(zeros({4, 5})), "nn::Linear", "3 inputs", "float32[4, 5]");
}

TEST_CASE("Linear starts uniform within the inverse root of its inputs") {
  random::seed(0);
  const nn::Linear layer(100, 1000);
  for (const Variable& variable : {layer.weight, layer.bias}) {
    CHECK(max(abs(variable)).item<float>() <= 0.1F);
    CHECK(min(variable).item() < -0.098);
    CHECK(max(variable).item() > 0.098);
  }
  require_close(var(layer.weight) * 300, tensor(1.0), 0.01);
}

TEST_CASE("Linear takes a dtype, and may have no bias") {
  const nn::Linear layer(2, 3, {.bias = false, .dtype = float64});
  REQUIRE(named_variables(layer).size() == 1);
  CHECK(named_variables(layer)[0].first == "weight");
  require_equal(layer(zeros({2}, float64)), zeros({3}, float64));
  REQUIRE_ERROR(nn::Linear(2, 3, {.dtype = int32}), "nn::Linear", "int32");
  REQUIRE_ERROR(nn::Linear(-2, 3), "nn::Linear", "-2");
}

TEST_CASE("cross_entropy is the mean negative log-probability, for any logits") {
  const Tensor logits = tensor({{0.0, std::log(3)}, {1000.0, 1000.0}, {-INFINITY, 5.0}}, float64);
  require_close(nn::cross_entropy(logits, tensor({0, 1, 1}, uint8)),
                tensor(std::log(4 * 2 * 1) / 3, float64), 1e-14);
}

TEST_CASE("cross_entropy has first and second derivatives") {
  const Tensor logits = tensor({0.0, std::log(3)});
  GradientTape tape({.persistent = true});
  tape.watch(logits);
  const Tensor slope = tape.gradient(nn::cross_entropy(logits, 0), logits);
  require_close(slope, tensor({-0.75, 0.75}));
  require_close(tape.gradient(slope[0], logits), tensor({0.1875, -0.1875}));
}

TEST_CASE("cross_entropy names a label that is no class") {
  const Tensor logits = zeros({2, 3});
  REQUIRE_ERROR(nn::cross_entropy(logits, tensor({0, 3})), "cross_entropy", "[0, 3)", "got 3");
  REQUIRE_ERROR(nn::cross_entropy(logits, tensor({-1, 0})), "got -1");
  REQUIRE_ERROR(nn::cross_entropy(logits, tensor({0.0, 1.0})), "integer", "float32[2]");
  REQUIRE_ERROR(nn::cross_entropy(logits, tensor({{0}, {1}})), "float32[2, 3]", "int32[2, 1]");
}

TEST_CASE("two layers learn exclusive or") {
  random::seed(0);
  const std::pair net = {nn::Linear(2, 16), nn::Linear(16, 2)};
  const Tensor x = tensor({{0.0, 0.0}, {0.0, 1.0}, {1.0, 0.0}, {1.0, 1.0}});
  const Tensor y = tensor({0, 1, 1, 0}, int64);
  const auto logits = [&] { return net.second(relu(net.first(x))); };
  const optim::Adam adam(net, {.lr = 0.05});
  for (int i = 0; i < 100; ++i) adam.minimize([&] { return nn::cross_entropy(logits(), y); });
  require_equal(argmax(logits(), 1), y);
}
