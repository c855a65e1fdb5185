#include <map>

#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

namespace {

template <class Optimizer, class Options>
void require_twenty_steps(const Options& options, const detail::Literal& expected) {
  const Variable w(tensor({1.0, -2.0, 0.5}, float64));
  const Optimizer optimizer(w, options);
  for (int i = 0; i < 20; ++i) optimizer.minimize([&] { return sum(pow(w, 4) / 4 + sin(w)); });
  require_close(w, tensor(expected, float64), 1e-12);
}

template <class Tree>
std::map<std::string, Variable> state_of(const Tree& tree) {
  const auto named = named_variables(tree);
  return {named.begin(), named.end()};
}

}  // namespace

// The expected values of these two are PyTorch 2.14's, on the same loss in float64.

TEST_CASE("SGD takes PyTorch's steps") {
  using Options = optim::SGDOptions;
  require_twenty_steps<optim::SGD>(Options{},
                                   {0.969802302003791, -1.85000905439263, 0.479997223784659});
  require_twenty_steps<optim::SGD>(Options{.lr = 0.05, .momentum = 0.9},
                                   {-0.389391485318762, -1.33333562342017, -0.499408717074047});
  require_twenty_steps<optim::SGD>(
      Options{.lr = 0.05, .momentum = 0.8, .weight_decay = 0.1, .nesterov = true},
      {-0.795885597343677, -0.844182348850466, -0.802915835881392});
}

TEST_CASE("Adam takes PyTorch's steps") {
  using Options = optim::AdamOptions;
  require_twenty_steps<optim::Adam>(Options{},
                                    {0.980033098042345, -1.98003674291871, 0.480006038287086});
  require_twenty_steps<optim::Adam>(
      Options{.lr = 0.1, .betas = {0.8, 0.9}, .eps = 1e-2, .weight_decay = 0.1},
      {-0.848709984908563, -0.724048151749898, -0.960084761705879});
}

TEST_CASE("a new rate applies from the next step") {
  const Variable w(tensor(1.0));
  const optim::SGD sgd(w);
  for (const auto& [rate, expected] : {std::pair{0.25, 0.5}, {0.125, 0.375}, {0.0, 0.375}}) {
    sgd.set_lr(rate);
    sgd.minimize([&] { return w * w; });
    CHECK(w.item() == expected);
  }
}

TEST_CASE("groups have their own options") {
  const Variable a(tensor(1.0));
  const Variable b(tensor(1.0));
  const optim::SGD sgd({{a, {.lr = 0.5}}, {b, {.lr = 0.25, .weight_decay = 2}}});
  sgd.apply({tensor(1.0), tensor(1.0)});
  require_equal(stack({a, b}), tensor({0.5, 0.25}));
  sgd.set_lr(1, 0);
  sgd.apply({tensor(1.0), tensor(1.0)});
  require_equal(stack({a, b}), tensor({0.0, 0.25}));
  REQUIRE_ERROR(optim::SGD({{a}, {std::pair{b, a}}}), "optim::SGD", "one group", "1.1");
}

TEST_CASE("frozen and integer variables are skipped") {
  const std::vector tree = {Variable(tensor(1.0)), Variable(tensor(1.0)), Variable(tensor(1))};
  const optim::Adam adam(tree, {.lr = 0.25, .weight_decay = 1});
  tree[1].set_trainable(false);
  adam.minimize([&] { return tree[0] + tree[1] + tree[2]; });
  require_close(stack(leaves(tree)), tensor({0.75, 1.0, 1.0}));
}

TEST_CASE("a gradient that does not fit changes nothing") {
  const nn::Linear layer(2, 3);
  const optim::Adam adam(layer);
  const std::vector<Tensor> before = leaves(adam);
  const Tensor good = ones({3, 2});
  REQUIRE_ERROR(adam.apply({good}), "optim::Adam", "2 variables", "got 1");
  REQUIRE_ERROR(adam.apply({good, ones({1})}), "\"bias\"", "float32[3]", "float32[1]");
  REQUIRE_ERROR(adam.apply({good, ones({3}, float64)}), "\"bias\"", "float64[3]");
  REQUIRE_ERROR(adam.apply({good, Tensor()}), "\"bias\"", "nothing");
  const std::vector<Tensor> after = leaves(adam);
  for (size_t i = 0; i < before.size(); ++i) require_equal(after[i], before[i]);
}

TEST_CASE("an optimizer is a tree of all its state, keyed by its variables' paths") {
  const nn::Linear layer(1, 1, {.bias = false});
  layer.weight.assign(1);
  const optim::Adam first(layer, {.lr = 0.1});
  first.apply({ones({1, 1})});
  require_close(state_of(first).at("exp_avg.weight"), full({1, 1}, 0.1));

  const nn::Linear restored(1, 1, {.bias = false});
  const optim::Adam second(restored);
  assign(second, first);
  second.apply({-ones({1, 1})});
  require_close(restored.weight, full({1, 1}, 0.905263), 1e-6);
}

TEST_CASE("moments become zero in place of subnormal") {
  const std::map<std::string, Variable> tree = {{"w", Variable(ones({2}))}};
  const optim::Adam adam(tree);
  adam.apply({tensor({-2e-38, 1e-18})});
  CHECK(state_of(adam).at("exp_avg.w")[0].item() == 0);
  CHECK(state_of(adam).at("exp_avg.w")[1].item() > 0);
  require_equal(state_of(adam).at("exp_avg_sq.w"), zeros({2}));
}

TEST_CASE("half variables are updated in float32") {
  const Variable w(ones({2}, float16));
  optim::Adam(w, {.lr = 0.25}).apply({tensor({0.0, 1e-4}, float16)});
  require_equal(w, tensor({1.0, 0.75}, float16));
}

TEST_CASE("options out of range, and a tree without variables, are refused") {
  const Variable w(tensor(1.0));
  REQUIRE_ERROR(optim::SGD(w, {.lr = -1}), "optim::SGD", "lr", "-1");
  REQUIRE_ERROR(optim::SGD(w, {.nesterov = true}), "momentum");
  REQUIRE_ERROR(optim::Adam(w, {.betas = {0.9, 1}}), "optim::Adam", "betas");
  REQUIRE_ERROR(optim::Adam(w).set_lr(ones({2})), "lr", "float32[2]");
  REQUIRE_ERROR(optim::Adam(std::vector<Variable>()), "no variables");
}
