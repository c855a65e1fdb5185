#include "jit/passes/loop_sums.h"

#include <algorithm>

#include "jit/passes/products.h"
#include "jit/passes/rewriting.h"
#include "lib/ir/views.h"
#include "lib/ops/rules.h"

namespace reel {
namespace {

/// A size that is known only at run time counts as a usual batch.
int64_t rough_count(const Shape& shape) {
  int64_t count = 1;
  for (const Dim size : shape) count *= size.is_symbolic() ? 64 : int64_t{size};
  return count;
}

/// A matmul, or what `decompose` makes of one that has a depth of 1.
bool is_matrix_product(const GraphData& graph, const Node& node) {
  if (!node.is(kMatmul) && !node.is(kMultiply)) return false;
  const Shape &left = graph.spec(node.inputs[0]).shape, &right = graph.spec(node.inputs[1]).shape;
  return left.size() == 2 && right.size() == 2 &&
         (node.is(kMatmul) || (left[0] != 1 && left[1] == 1 && right[0] == 1 && right[1] != 1));
}

size_t place_in(const std::vector<ValueId>& values, ValueId value) {
  return std::ranges::find(values, value) - values.begin();
}

}  // namespace

LoopSums::LoopSums(Closure& body, Tensors& state, Inputs sequences)
    : body_(body),
      start_(state),
      sequences_(sequences),
      output_count_(body.graph.outputs.size()),
      producers_(body.graph.values.size()),
      uses_(count_uses(body.graph)) {
  GraphData& graph = body.graph;
  for (const Node& node : graph.nodes) {
    if (node.output_count == 1) producers_[node.output] = node;
  }
  for (size_t i = 0; i < start_.size(); ++i) {
    const std::vector<Term> terms = terms_of(i);
    if (terms.empty()) continue;
    terms_.insert(terms_.end(), terms.begin(), terms.end());
    graph.outputs[i] = graph.inputs[i];
  }
  for (const auto& [part, node] : terms_) {
    if (node.is(kSum)) continue;
    for (const ValueId operand : node.inputs) stack(untransposed(operand));
  }
  for (const auto& [part, node] : terms_) {
    if (node.is(kSum) && !is_stacked(node.inputs[0])) carry(node.inputs[0], state);
  }
  remove_dead_nodes(graph);
}

/// Nothing, unless the next value of that state is itself plus terms that can all follow the loop.
std::vector<LoopSums::Term> LoopSums::terms_of(size_t state) const {
  const GraphData& graph = body_.graph;
  const ValueId before = graph.inputs[state], after = graph.outputs[state];
  const TensorSpec& spec = graph.spec(before);
  if (!is_floating(spec.dtype) || uses_[before] != 1 || uses_[after] != 1) return {};
  std::vector<Term> terms;
  bool adds_to_itself = false;
  for (std::vector<ValueId> pending = {after}; !pending.empty();) {
    ValueId value = pending.back();
    pending.pop_back();
    if (graph.spec(value).shape != spec.shape) return {};
    if (value == before) {
      adds_to_itself = true;
      continue;
    }
    if (const auto& node = producers_[value]; node && node->is(kReshape)) value = node->inputs[0];
    const std::optional<Node>& node = producers_[value];
    if (node && node->is(kAdd) && uses_[value] == 1 && graph.spec(value).shape == spec.shape) {
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    } else if (node && can_follow(*node)) {
      terms.push_back({state, *node});
    } else {
      return {};
    }
  }
  return adds_to_itself ? terms : std::vector<Term>();
}

/// What a trip must keep for the term may not be much more than it keeps anyway.
bool LoopSums::can_follow(const Node& term) const {
  const GraphData& graph = body_.graph;
  const auto count = [&](ValueId value) { return rough_count(graph.spec(value).shape); };
  int64_t largest = 0, slices = 0;
  for (size_t i = 0; i < start_.size() + sequences_.size(); ++i) {
    largest = std::max(largest, count(graph.inputs[i]));
    if (i >= start_.size()) slices += count(graph.inputs[i]);
  }
  if (term.is(kSum)) return count(term.inputs[0]) <= 2 * std::max(largest, slices);
  if (!is_matrix_product(graph, term) || uses_[term.output] != 1) return false;
  return std::ranges::all_of(term.inputs, [&](ValueId operand) {
    return is_stacked(untransposed(operand)) || count(operand) <= 2 * slices;
  });
}

ValueId LoopSums::untransposed(ValueId operand) const {
  const std::optional<Node>& node = producers_[operand];
  return node && node->is(kTranspose) ? node->inputs[0] : operand;
}

bool LoopSums::is_stacked(ValueId value) const {
  const std::vector<ValueId>& inputs = body_.graph.inputs;
  const size_t input = place_in(inputs, value);
  return (input >= start_.size() + carried_.size() && input < inputs.size()) ||
         place_in(results_, value) < results_.size();
}

void LoopSums::stack(ValueId value) {
  if (is_stacked(value)) return;
  results_.push_back(value);
  body_.graph.outputs.push_back(value);
}

void LoopSums::carry(ValueId value, Tensors& state) {
  if (place_in(carried_, value) < carried_.size()) return;
  GraphData& graph = body_.graph;
  const TensorSpec spec(graph.spec(value).shape, graph.spec(value).dtype);
  const ValueId before = graph.add_value(spec), after = graph.add_value(spec);
  graph.nodes.push_back({&kAdd, {}, {before, value}, after});
  graph.inputs.insert(graph.inputs.begin() + std::ssize(state), before);
  graph.outputs.insert(graph.outputs.begin() + std::ssize(state), after);
  state.push_back(broadcast_zeros(spec.shape, spec.dtype));
  carried_.push_back(value);
}

Tensor LoopSums::stacked(ValueId value, Inputs outputs, Dim length) const {
  if (const size_t result = place_in(results_, value); result < results_.size()) {
    return outputs[output_count_ + carried_.size() + result];
  }
  const size_t input = place_in(body_.graph.inputs, value) - start_.size() - carried_.size();
  if (input < sequences_.size()) return sequences_[input];
  const Tensor& operand = body_.captures[input - sequences_.size()];
  return stretched(operand, prepend(length, operand.shape()));
}

Tensor LoopSums::total_of(const Node& term, Inputs outputs, Dim length) const {
  if (term.is(kSum)) {
    if (const size_t place = place_in(carried_, term.inputs[0]); place < carried_.size()) {
      return bind(kSum, outputs[start_.size() + place], term.attributes);
    }
    Ints axes = {0};
    for (const int64_t axis : term.attributes.ints) axes.push_back(axis + 1);
    return bind(kSum, stacked(term.inputs[0], outputs, length), {.ints = axes});
  }
  const auto operand = [&](ValueId value, const Ints& order) {
    Tensor all = stacked(untransposed(value), outputs, length);
    if (untransposed(value) != value) all = bind(kTranspose, all, {.ints = {0, 2, 1}});
    return bind(kTranspose, all, {.ints = order});
  };
  return contract(operand(term.inputs[0], {1, 0, 2}), operand(term.inputs[1], {0, 1, 2}), 2);
}

Tensors LoopSums::finish(Inputs outputs, Dim length) const {
  Tensors original =
      joined({outputs.first(start_.size()),
              outputs.subspan(start_.size() + carried_.size(), output_count_ - start_.size())});
  for (const Term& term : terms_) original[term.state] = start_[term.state];
  for (const auto& [state, node] : terms_) {
    const Tensor total = reshaped(total_of(node, outputs, length), start_[state].shape());
    original[state] = bind(kAdd, original[state], total);
  }
  return original;
}

}  // namespace reel
