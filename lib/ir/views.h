// Following a graph's values back through the operations that move no data.
#pragma once

#include <vector>

#include "lib/ir/graph.h"

namespace reel {

/// For each value, the node that defines it; null for an input.
std::vector<const Node*> find_producers(const GraphData& graph);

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
