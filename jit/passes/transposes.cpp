#include <algorithm>
#include <ranges>
#include <utility>

#include "jit/passes/passes.h"
#include "jit/passes/rewriting.h"
#include "lib/ir/views.h"
#include "lib/ops/primitives.h"

namespace reel {
namespace {

bool swaps_last_axes(const Node& node) {
  return node.is(kTranspose) &&
         node.attributes.ints == last_axes_swapped(node.attributes.ints.size());
}

TensorSpec transposed(TensorSpec spec) {
  std::swap(spec.shape.back(), spec.shape[spec.shape.size() - 2]);
  return spec;
}

/// Marks the products, and the sums of them, that are read only through a transpose.
std::vector<bool> find_flipped(const GraphData& graph) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<bool> can_flip(graph.values.size()), flipped(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (node.output_count != 1 || uses[node.output] != 1) continue;
    const auto flips_along = [&](ValueId input) {
      return can_flip[input] && graph.spec(input).shape == graph.spec(node.output).shape;
    };
    can_flip[node.output] =
        node.is(kMatmul) || (node.is(kAdd) && std::ranges::all_of(node.inputs, flips_along));
  }
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (!swaps_last_axes(node) && !(node.is(kAdd) && flipped[node.output])) continue;
    for (const ValueId input : node.inputs) flipped[input] = can_flip[input];
  }
  return flipped;
}

}  // namespace

GraphData fold_transposes(const GraphData& graph) {
  const std::vector<bool> flipped = find_flipped(graph);
  GraphData result = graph;
  result.nodes.clear();
  const auto transpose = [&](ValueId operand) {
    const Attributes swap{.ints = last_axes_swapped(graph.spec(operand).shape.size())};
    result.nodes.push_back(
        {&kTranspose, swap, {operand}, result.add_value(transposed(graph.spec(operand)))});
    return result.nodes.back().output;
  };
  for (Node node : graph.nodes) {
    if (node.output_count == 1 && flipped[node.output]) {
      result.values[node.output] = transposed(graph.spec(node.output));
      if (node.is(kMatmul)) node.inputs = {transpose(node.inputs[1]), transpose(node.inputs[0])};
    } else if (swaps_last_axes(node) && flipped[node.inputs[0]]) {
      node = {&kCopy, {}, node.inputs, node.output};
    }
    result.nodes.push_back(std::move(node));
  }
  return result;
}

}  // namespace reel
