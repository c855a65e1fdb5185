#include <utility>

#include "jit/passes/passes.h"
#include "jit/passes/rewriting.h"
#include "lib/ir/views.h"
#include "lib/ops/primitives.h"

namespace reel {

GraphData fold_transposes(const GraphData& graph) {
  const std::vector<const Node*> producers = find_producers(graph);
  std::vector<int> uses(graph.values.size());
  for (const ValueId output : graph.outputs) ++uses[output];
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) ++uses[input];
  }

  GraphData result = graph;
  result.nodes.clear();
  for (const Node& node : graph.nodes) {
    const Node* product = node.is(kTranspose) ? producers[node.inputs[0]] : nullptr;
    if (product == nullptr || !product->is(kMatmul) || uses[product->output] != 1 ||
        node.attributes.ints != last_axes_swapped(node.attributes.ints.size())) {
      result.nodes.push_back(node);
      continue;
    }
    const auto transposed = [&](ValueId operand) {
      TensorSpec spec = graph.spec(operand);
      std::swap(spec.shape.back(), spec.shape[spec.shape.size() - 2]);
      result.nodes.push_back({&kTranspose, node.attributes, {operand}, result.add_value(spec)});
      return result.nodes.back().output;
    };
    const ValueId left = transposed(product->inputs[1]);
    const ValueId right = transposed(product->inputs[0]);
    result.nodes.push_back({&kMatmul, {}, {left, right}, node.output});
  }
  remove_dead_nodes(result);
  return result;
}

}  // namespace reel
