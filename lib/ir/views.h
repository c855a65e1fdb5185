// Where a graph's values come from, also through the operations that move no data, and where they
// go.
#pragma once

#include <vector>

#include "lib/ir/graph.h"

namespace reel {

/// For each value, the node that defines it; null for an input.
std::vector<const Node*> find_producers(const GraphData& graph);

/// How many inputs of nodes, and outputs of the graph, each value is.
std::vector<int> count_uses(const GraphData& graph);

/// Where a value's elements lie in the contiguous memory of `base`.
struct View {
  ValueId base;
  Layout layout;
};

/// Goes back as far as strides can describe.
View resolve_view(const GraphData& graph, const std::vector<const Node*>& producers, ValueId value);

Layout contiguous_layout(const Shape& shape);
bool is_contiguous(const Layout& layout, const Shape& shape);

}  // namespace reel
