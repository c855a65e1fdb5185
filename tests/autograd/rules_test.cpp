// The forward and batching rules of the primitives that move, reduce and multiply, called directly:
// tangents against finite differences, and batches against a loop.
#include <set>

#include "lib/ir/interpreter.h"
#include "lib/ops/primitives.h"
#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

namespace {

/// Runs `operation` with another value for one input.
Tensor bind_with(const Operation& operation, size_t input, const Tensor& value) {
  std::vector<Tensor> inputs(operation.inputs.begin(), operation.inputs.end());
  inputs[input] = value;
  return bind({operation.primitive, inputs, operation.attributes});
}

void check_jvp(const Operation& operation, Inputs outputs, size_t input) {
  constexpr double kStep = 1e-6;
  const Tensor& x = operation.inputs[input];
  std::vector<Tensor> tangents(operation.inputs.size());
  tangents[input] = random::normal(x.shape(), float64);
  Tensor result;
  operation.primitive.jvp(operation, outputs, tangents, {&result, 1});
  const Tensor ahead = bind_with(operation, input, x + kStep * tangents[input]);
  const Tensor behind = bind_with(operation, input, x - kStep * tangents[input]);
  require_close(result, (ahead - behind) / (2 * kStep), 1e-7);
}

void check_batch(const Operation& operation, Inputs outputs, size_t input) {
  const Tensor& x = operation.inputs[input];
  const Tensor other = is_floating(x.dtype()) ? random::normal(x.shape(), x.dtype()) : x * 0;
  std::vector<Tensor> inputs(operation.inputs.begin(), operation.inputs.end());
  inputs[input] = stack({x, other});
  InputMask batched(inputs.size(), false);
  batched[input] = true;
  Tensor result;
  operation.primitive.batch({operation.primitive, inputs, operation.attributes}, batched, 2,
                            {&result, 1});
  require_close(result, stack({outputs[0], bind_with(operation, input, other)}), 1e-12);
}

/// Checks the rules of each operation that passes, by each of its inputs.
class RuleChecker final : public Interpreter {
 public:
  RuleChecker() : Interpreter(Role::observer) { enter(); }

  void apply(const Operation& operation, Outputs outputs) override {
    const Primitive& primitive = operation.primitive;
    bind(operation, outputs);
    if (primitive.family == Family::elementwise) return;
    INFO(primitive.name);
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const bool has_tangent = primitive.jvp != nullptr && operation.inputs[i].dtype() == float64;
      if (has_tangent) check_jvp(operation, outputs, i);
      check_batch(operation, outputs, i);
      checked.insert(&primitive);
    }
  }

  std::set<const Primitive*> checked;
};

}  // namespace

TEST_CASE("tangents match finite differences, and batches match a loop") {
  random::seed(1);
  const Tensor x = random::normal({2, 3, 4}, float64);
  const Tensor y = random::normal({2, 3, 4}, float64);
  const Tensor w = random::normal({2, 4, 5}, float64);
  const Tensor indices = tensor({{{2}, {0}, {2}}});

  RuleChecker checker;
  GradientTape tape;
  tape.watch(x);
  tape.gradient(x.at(Slice(), Slice(2, 0, -1), Slice(0, 4, 2)), x);
  reshape(transpose(x, {1, 2, 0}), {6, 4});
  broadcast_to(stop_gradient(x[0][0]), {2, 1, 4});
  concat({x, y.at(Slice(), Slice(0, 2)), x}, 1);
  take_along_axis(x, indices, 1);
  scatter(x, indices, y, 1);
  scatter_add(x, indices, y, 1);
  stack({sum(x, {0, 2}), max(x, {0, 2}), min(x, {0, 2})});
  stack({argmax(x, 1), argmin(x, 1)});
  stack({matmul(x, w), matmul(x, w[0])});

  CHECK(checker.checked == std::set{&kSlice, &kPad, &kReshape, &kTranspose, &kBroadcast,
                                    &kStopGradient, &kConcat, &kGather, &kScatter, &kScatterAdd,
                                    &kSum, &kMax, &kMin, &kArgmax, &kArgmin, &kMatmul});
}

TEST_CASE("the positions of a draw run on through the examples of a batch") {
  Tensor result;
  kDrawIndex.batch({kDrawIndex, {}, {.dims = {3}}}, {}, 2, {&result, 1});
  require_equal(result, tensor({{0, 1, 2}, {3, 4, 5}}, int64));
}
