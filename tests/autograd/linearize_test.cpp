// The internal tape, and an operation that brings its own pullback, as a traced call does.
#include "autograd/tape.h"
#include "lib/ops/primitives.h"
#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

namespace {

/// From x and the payload's variable w to (x * w, x + w).
void product_and_sum(const Operation& operation, Outputs outputs) {
  const Tensor w = operation.attributes.payload->variables()[0];
  outputs[0] = operation.inputs[0] * w;
  outputs[1] = operation.inputs[0] + w;
}

Pullback linearize(const Operation& operation, const InputMask& wanted, Outputs outputs) {
  product_and_sum(operation, outputs);
  const std::array<Tensor, 2> other = {operation.attributes.payload->variables()[0],
                                       operation.inputs[0]};
  return [=](Inputs cotangents, Outputs results) {
    const auto or_zero = [](const Tensor& g) { return g.defined() ? g : Tensor(0); };
    for (size_t i = 0; i < 2; ++i) {
      if (wanted[i]) results[i] = or_zero(cotangents[0]) * other[i] + or_zero(cotangents[1]);
    }
  };
}

std::array<Tensor, 2> call(const Tensor& x, const Variable& w) {
  static const Primitive primitive =
      Rules{.name = "product_and_sum", .evaluate = product_and_sum, .linearize = linearize};
  const Attributes attributes = {.payload = std::make_shared<VariablePayload>(w)};
  std::array<Tensor, 2> outputs;
  bind({primitive, {&x, 1}, attributes}, outputs);
  return outputs;
}

}  // namespace

TEST_CASE("a pullback reaches the inputs and the variables of its operation") {
  const Tensor x = tensor(2.0);
  const Variable w(tensor(5.0));
  GradientTape tape({.persistent = true});
  tape.watch(x);
  const auto [product, total] = call(3 * x, w);
  require_equal(stack(leaves(tape.gradient(product * total, std::pair{x, w}))),
                tensor({255.0, 96.0}));
  require_equal(stack(leaves(tape.gradient(total, std::pair{x, w}))), tensor({3.0, 1.0}));
}

TEST_CASE("a tape that watches no variable unasked follows only those that it is given") {
  const Variable watched(tensor(5.0));
  const Variable other(tensor(7.0));
  Tape tape(/*watches_variables=*/false);
  tape.enter();
  tape.watch(watched);
  CHECK_FALSE(tape.tracks(call(tensor(2.0), other)[0]));
  const std::array<Tensor, 2> targets = call(other, watched);
  tape.leave();

  const std::array<Tensor, 2> cotangents = {tensor(10.0), tensor(1.0)};
  const std::vector<Tensor> results =
      tape.pull_back(targets, cotangents, detail::flatten(std::pair{watched, other}), false);
  CHECK(results[0].item() == 71);
  CHECK_FALSE(results[1].defined());
}
