#include "lib/ir/views.h"

#include <ranges>

namespace reel {

std::vector<const Node*> find_producers(const GraphData& graph) {
  std::vector<const Node*> producers(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (int32_t i = 0; i < node.output_count; ++i) producers[node.output + i] = &node;
  }
  return producers;
}

std::vector<int> count_uses(const GraphData& graph) {
  std::vector<int> uses(graph.values.size());
  for (const ValueId output : graph.outputs) ++uses[output];
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) ++uses[input];
  }
  return uses;
}

View resolve_view(const GraphData& graph, const std::vector<const Node*>& producers,
                  ValueId value) {
  std::vector<const Node*> chain;
  while (producers[value] != nullptr && producers[value]->primitive->view != nullptr) {
    chain.push_back(producers[value]);
    value = producers[value]->inputs[0];
  }
  View view{value, contiguous_layout(graph.spec(value).shape)};
  for (const Node* node : std::views::reverse(chain)) {
    const Shape& from = graph.spec(node->inputs[0]).shape;
    if (node->primitive->view(node->attributes, from, view.layout)) continue;
    view = {node->inputs[0], contiguous_layout(from)};
    node->primitive->view(node->attributes, from, view.layout);
  }
  return view;
}

Layout contiguous_layout(const Shape& shape) {
  Layout layout{Shape(shape.size(), 1)};
  for (size_t axis = shape.size(); axis-- > 1;) {
    layout.strides[axis - 1] = layout.strides[axis] * shape[axis];
  }
  return layout;
}

bool is_contiguous(const Layout& layout, const Shape& shape) {
  const Layout dense = contiguous_layout(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && layout.strides[axis] != dense.strides[axis]) return false;
  }
  return layout.offset == 0;
}

}  // namespace reel
