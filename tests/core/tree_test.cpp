#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

struct Layer {
  explicit Layer(double value) : weight(value), steps(0, {.trainable = false}) {}

  Variable weight, steps;
  int stride = 1;
  REEL_FIELDS(weight, steps, stride)
};

struct Model {
  std::vector<Layer> blocks{Layer(1), Layer(2)};
  Variable tied = blocks[0].weight;
  std::optional<Variable> absent;
  std::map<std::string, Tensor> constants{{"scale", tensor(5.0)}};
  REEL_FIELDS(blocks, tied, absent, constants)
};

template <class Tree>
std::vector<double> numbers(const Tree& tree) {
  std::vector<double> result;
  for (const Tensor& leaf : leaves(tree)) result.push_back(leaf.item());
  return result;
}

TEST_CASE("leaves come in field order through every container") {
  const std::tuple tree{std::pair{tensor(1), Variable(2)}, std::array{tensor(3), Tensor()},
                        std::optional(tensor(4)),
                        std::map<std::string, Tensor>{{"b", tensor(6)}, {"a", tensor(5)}}};
  CHECK(numbers(tree) == std::vector<double>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("a tied variable is listed once, under its first path") {
  const Model model;
  std::vector<std::string> paths;
  for (const auto& [path, variable] : named_variables(model)) paths.push_back(path);
  CHECK(paths == std::vector<std::string>{"blocks.0.weight", "blocks.0.steps", "blocks.1.weight",
                                          "blocks.1.steps"});
  CHECK(numbers(variables(model)) == std::vector<double>{1, 0, 2, 0});
  CHECK(numbers(trainable_variables(model)) == std::vector<double>{1, 2});
}

TEST_CASE("a clone has new variables, and keeps ties, options and static fields") {
  Model model;
  model.blocks[1].stride = 3;
  const Model twin = clone(model, {.dtype = float64});
  twin.tied.assign(7);
  CHECK(numbers(model) == std::vector<double>{1, 0, 2, 0, 1, 5});
  CHECK(numbers(twin) == std::vector<double>{7, 0, 2, 0, 7, 5});
  CHECK(twin.tied.dtype() == float64);
  CHECK(twin.blocks[0].steps.dtype() == int32);
  CHECK_FALSE(twin.blocks[0].steps.trainable());
  CHECK(twin.blocks[1].stride == 3);
}

TEST_CASE("assigning a tree changes every variable, or none") {
  const std::vector target = {Variable(1.0), Variable(2.0)};
  assign(target, std::vector{target[1], target[0]});
  CHECK(numbers(target) == std::vector<double>{2, 1});
  REQUIRE_ERROR(assign(target, std::vector{tensor(9.0), zeros({3})}), "assign", "\"1\"",
                "float32[3]");
  REQUIRE_ERROR(assign(target, std::vector{tensor(9.0)}), "assign", "structure");
  CHECK(numbers(target) == std::vector<double>{2, 1});
}

TEST_CASE("tree_map combines the leaves at each path") {
  const Model model;
  const Model tripled =
      tree_map([](const Tensor& a, const Tensor& b) { return a + (2 * b); }, model, model);
  CHECK(numbers(tripled) == std::vector<double>{3, 0, 6, 0, 3, 15});
  CHECK(tripled.tied.is(tripled.blocks[0].weight));
  CHECK(model.tied.item() == 1);
}

TEST_CASE("tree_map visits a tied variable once") {
  const Variable v(1);
  tree_map([](const Variable& leaf) { leaf.assign_add(1); }, std::vector{v, v});
  CHECK(v.item() == 2);
}

TEST_CASE("tree_map names the path at which trees differ") {
  using Named = std::map<std::string, Tensor>;
  REQUIRE_ERROR(tree_map(add, Named{{"left", 1}}, Named{{"right", 1}}), "tree_map", "left",
                "right");
}

}  // namespace
}  // namespace reel
