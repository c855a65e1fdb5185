#include <algorithm>

#include "deploy/portable.h"
#include "jit/trace/replay.h"
#include "reel/reel.h"
#include "tests/deploy/folders.h"
#include "tests/deploy/models.h"
#include "tests/io/scratch.h"
#include "tests/jit/random/trial.h"
#include "tests/ops/table/cases.h"
#include "tests/support/testing.h"

namespace reel::deploy {
namespace {

using Tensors = std::vector<Tensor>;

const TensorSpec kNumber({}, float64), kRow({dynamic}, float32);

Model reloaded(const ConcreteFunction& function) {
  const Scratch folder;
  save(folder / "model.reel", function);
  return load(folder / "model.reel");
}

/// The loaded graph, run eagerly, which gives the very same bits and spares a compilation.
Tensors interpreted(const Model& model, const Tensors& inputs) {
  const PortableFunction function = portable("test", model.signature().function);
  return replay(function.graph, inputs, function.variables);
}

TEST_CASE("a loaded model gives the trainer's outputs at every size") {
  for (const Example& example : example_models()) {
    INFO(example.name);
    const Model model = reloaded(example.function);
    REQUIRE(model.signature().function.kernel_count() == example.function.kernel_count());
    for (const Tensors& inputs : example.calls) {
      const Tensors expected = example.function(inputs), actual = model(inputs);
      REQUIRE(actual.size() == expected.size());
      for (size_t i = 0; i < actual.size(); ++i) require_equal(actual[i], expected[i]);
    }
  }
}

TEST_CASE("every operation and its gradients can be saved and loaded") {
  for (const table::Row& row : table::all_rows()) {
    INFO(row.name);
    const auto everything = [&](const std::vector<Tensors>& cases) {
      Tensors results;
      for (const Tensors& x : cases) {
        GradientTape tape;
        tape.watch(x);
        results.push_back(row.apply(x));
        if (!table::has_gradients(row) || results.back().dtype() != float64) continue;
        for (const Tensor& gradient : tape.gradient(results.back(), x)) results.push_back(gradient);
      }
      return results;
    };
    std::vector<Tensors> cases;
    for (const DType dtype : row.dtypes) {
      const table::Sizes sizes = dtype == row.dtypes.back() ? table::Sizes{0, 3} : table::Sizes{3};
      for (const auto& arguments : table::ordinary_cases(row, dtype, sizes)) {
        cases.push_back(table::to_tensors(arguments));
      }
    }
    const Tensors expected = everything(cases);
    const Tensors actual =
        interpreted(reloaded(function(everything).concrete(cases)), leaves(cases));
    REQUIRE(actual.size() == expected.size());
    for (size_t i = 0; i < actual.size(); ++i) require_close(actual[i], expected[i], 1e-12);
  }
}

TEST_CASE("random programs are the same once they are saved and loaded") {
  const auto through_file = [](const ConcreteFunction& function, const Tensors& inputs,
                               const std::vector<Variable>& own) {
    const Model model = reloaded(function);
    Tensors outputs = model(inputs);
    for (const Variable& weight : model.weights) {
      const auto same = std::ranges::find(own, weight.name(), &Variable::name);
      if (same != own.end()) same->assign(weight);
    }
    return outputs;
  };
  for (const uint64_t seed : testing::seeds_to_try(40)) {
    INFO("REEL_RANDOM_SEED=" << seed << " REEL_RANDOM_PROGRAMS=1");
    std::string complaint;
    CHECK_NOTHROW(complaint = testing::try_random_program(seed, through_file));
    if (!complaint.empty()) FAIL_CHECK(complaint);
  }
}

TEST_CASE("a loaded model trains further, in a trace too, apart from its clones") {
  const Variable slope(tensor(1.0)), frozen(tensor(3.0), {.trainable = false});
  const Model model =
      reloaded(function([&](const Tensor& x) { return (x * slope) + frozen; }).concrete(kRow));
  const Model before = clone(model);
  optim::SGD sgd(model, {.lr = 0.25});
  const auto step = [&](const Tensor& x) {
    return sgd.minimize([&] { return sum(square(model({x})[0])); });
  };
  // The loss at x = 1 is (w + 3)², so each step halves w + 3.
  require_equal(step(ones({1})), tensor(16.0));
  require_equal(function(step)(ones({1})), tensor(4.0));
  require_equal(model({tensor({1.0, 2.0})})[0], tensor({1.0, -1.0}));
  require_equal(before({tensor({1.0, 2.0})})[0], tensor({4.0, 5.0}));
  require_equal(slope, tensor(1.0));
  require_equal(reloaded(model.signature().function)({ones({1})})[0], ones({1}));
  require_equal(grad([](const Model& m) { return sum(m({full({3}, 2.0)})[0]); })(model)[0],
                tensor(6.0));
  REQUIRE_ERROR(clone(model, {.dtype = float64})({ones({1})}), "weight 0 must stay float32[]");
  REQUIRE_ERROR(model({ones({1, 1})}), "must be float32[dynamic]");
}

TEST_CASE("a loaded loop differentiates to any order") {
  const auto power = [](const Tensor& x) {
    return while_loop([](const Tensor& y) { return y < 20; },
                      [&](const Tensor& y) { return y * x; }, ones({}, float64));
  };
  const Model model = reloaded(function(power).concrete(kNumber));
  const auto f = [&](const Tensor& x) { return model({x})[0]; };
  const Tensor two = tensor(2.0, float64);
  require_equal(stack({f(two), grad(f)(two), grad(grad(f))(two)}, 0),
                tensor({32., 80., 160.}, float64));
  require_equal(reloaded(function(grad(power)).concrete(kNumber))({two})[0], tensor(80.0, float64));
}

TEST_CASE("custom rules are saved, and one that cannot be says so when it is needed") {
  const Variable bound(tensor(0.5));
  const auto clipped = [](const std::function<Tensor()>& limit) {
    return custom_gradient([=](const Tensor& x) {
      return std::pair{x * x, [=](const Tensor& g) { return minimum(g * x, limit()); }};
    });
  };
  const auto slopes = [](const Model& model) {
    return grad([&](const Tensor& x) { return sum(model({x})[0]); })(tensor({0.25, 4.0}));
  };
  const Model model = reloaded(function(clipped([] { return tensor(1.0); })).concrete(kRow));
  require_equal(slopes(model), tensor({0.25, 1.0}));

  const Model lame = reloaded(function(clipped([&] { return bound.value(); })).concrete(kRow));
  require_equal(lame({tensor({3.0})})[0], tensor({9.0}));
  REQUIRE_ERROR(slopes(lame), "custom rule", "could not be saved");
}

TEST_CASE("signatures share their variables, and keep names, effects, checks and draws") {
  const Variable total(zeros({}), {.name = "total"});
  const auto add = function([&](const Tensor& x) {
    check(all(x >= 0), "no {negative} amounts");
    const Variable local(sum(x));
    local.assign_add(1);
    const NameScope scope("books");
    named_effect("add", [&] { total.assign_add(named(local, "amount")); });
  });
  const auto draw = function([&] { return total + random::uniform({2}); });
  const Scratch folder;
  save(folder / "m.reel",
       {{"add", add.concrete(kRow), {.inputs = {"amounts"}}}, {"draw", draw.concrete()}});
  const Model model = load(folder / "m.reel");
  REQUIRE(model.weights.size() == 1);
  REQUIRE(model.signature().inputs[0].name == "amounts");

  model({tensor({1.0, 2.0})});
  REQUIRE_ERROR(model({tensor({-1.0})}), "no {negative} amounts");
  const Session session(model.signature("add").function.graph());
  require_equal(session.run({"books/amount", "books/add"}, {{"input:0", ones({5})}})[0],
                tensor(6.0));
  random::seed(3);
  const Tensor expected = 10 + random::uniform({2});
  random::seed(3);
  require_close(model.signature("draw").function({})[0], expected);
  REQUIRE_ERROR(model.signature("other"), R"(no signature "other", only "add", "draw")");
}

TEST_CASE("what cannot be saved leaves no file") {
  const Scratch folder;
  const auto simulate = function([](const Tensor& x) {
    return callback([](const Tensor& y) { return y; }, kNumber, std::tuple{x});
  });
  REQUIRE_ERROR(save(folder / "m.reel", simulate.concrete(kNumber)), "save: a callback");
  const ConcreteFunction f = function([](const Tensor& x) { return -x; }).concrete(kRow);
  REQUIRE_ERROR(save(folder / "m.reel", {{"a", f}, {"a", f}}), R"(two signatures are named "a")");
  REQUIRE_ERROR(load(folder / "m.reel"), "m.reel", "cannot be opened");
}

// tests/deploy/versions/README.md says how each was made.
TEST_CASE("the files of every version of the format load") {
  const Model model = load(REEL_DEPLOY_TESTS "/versions/1.reel");
  const Tensors outputs = model({tensor({{1.0, 2.0}, {-4.0, 0.0}, {0.0, 1.0}})});
  require_equal(outputs[0], tensor({{5.5, 10.5}, {5.5, 10.5}, {8.0, 14.0}}));
  require_equal(outputs[1], tensor(32.0));
  require_equal(model.signature("count").function({})[0], tensor(8));
  REQUIRE(model.signature().outputs[0].name == "totals");
}

}  // namespace
}  // namespace reel::deploy
