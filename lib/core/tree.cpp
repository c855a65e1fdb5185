// The structure of trees. What computes with their leaves is in lib/ops/tree.cpp.
#include "reel/tree.h"

#include <algorithm>
#include <unordered_set>

#include "lib/core/fail.h"
#include "lib/core/tree_visitors.h"
#include "lib/core/variable_state.h"

namespace reel::detail {
namespace {

class PathCollector final : public TreeVisitor {
 public:
  void tensor(Tensor& leaf) override { add(leaf.defined()); }
  void variable(Variable& leaf) override { add(leaf.defined()); }
  void enter(const PathStep& step) override { steps_.push_back(step.to_string()); }
  void leave() override { steps_.pop_back(); }

  std::vector<std::string> paths;

 private:
  void add(bool defined) {
    if (!defined) return;
    std::string& path = paths.emplace_back();
    for (size_t i = 0; i < steps_.size(); ++i) path += (i == 0 ? "" : ".") + steps_[i];
  }

  std::vector<std::string> steps_;
};

}  // namespace

std::string PathStep::to_string() const {
  if (kind == Kind::position) return std::to_string(position);
  if (kind == Kind::key) return std::string(text);
  std::string_view name = text;
  for (size_t i = 0; i < position; ++i) name.remove_prefix(name.find(',') + 1);
  name = name.substr(0, name.find(','));
  const size_t first = name.find_first_not_of(' ');
  return std::string(name.substr(first, name.find_last_not_of(' ') + 1 - first));
}

std::string describe_number(double value) { return reel::text("{}", value); }

std::vector<Leaf> flatten(TreeRef tree) {
  std::vector<Leaf> result;
  visit_leaves(
      tree, [&](const Tensor& leaf) { result.push_back({.tensor = leaf}); },
      [&](const Variable& leaf) { result.push_back({.variable = leaf}); });
  return result;
}

std::vector<std::string> leaf_paths(TreeRef tree) {
  PathCollector collector;
  tree.accept(collector);
  return std::move(collector.paths);
}

void require_same_structure(const char* operation, TreeRef a, TreeRef b) {
  const std::vector<std::string> left = leaf_paths(a), right = leaf_paths(b);
  if (left.size() != right.size()) {
    fail("{}: the trees must have one structure, got {} and {} leaves", operation, left.size(),
         right.size());
  }
  const auto [in_left, in_right] = std::ranges::mismatch(left, right);
  if (in_left != left.end()) {
    fail(R"({}: the trees must have one structure, got a leaf at "{}" beside one at "{}")",
         operation, *in_left, *in_right);
  }
}

std::vector<bool> first_occurrences(std::span<const Leaf> leaves) {
  std::vector<bool> result;
  std::unordered_set<const VariableState*> seen;
  for (const Leaf& leaf : leaves) {
    result.push_back(!leaf.variable.defined() || seen.insert(&state_of(leaf.variable)).second);
  }
  return result;
}

std::vector<Variable> distinct_variables(TreeRef tree, bool trainable_only) {
  std::vector<Variable> result;
  std::unordered_set<const VariableState*> seen;
  visit_leaves(
      tree, [](const Tensor&) {},
      [&](const Variable& leaf) {
        if ((leaf.trainable() || !trainable_only) && seen.insert(&state_of(leaf)).second) {
          result.push_back(leaf);
        }
      });
  return result;
}

std::vector<std::pair<std::string, Variable>> distinct_named_variables(TreeRef tree) {
  const std::vector<Leaf> leaves = flatten(tree);
  const std::vector<bool> is_first = first_occurrences(leaves);
  std::vector<std::string> paths = leaf_paths(tree);
  std::vector<std::pair<std::string, Variable>> result;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (is_first[i] && leaves[i].variable.defined()) {
      result.emplace_back(std::move(paths[i]), leaves[i].variable);
    }
  }
  return result;
}

}  // namespace reel::detail
