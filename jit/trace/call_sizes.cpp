#include "jit/trace/call_sizes.h"

#include <algorithm>
#include <ranges>

#include "lib/core/symbolic.h"
#include "lib/ir/sizes.h"

namespace reel {
namespace {

void replace_everywhere(GraphData& graph, const Solution& solution) {
  const auto replace_in = [&](Shape& shape) {
    for (Dim& dim : shape) dim = replace(dim, solution);
  };
  for (TensorSpec& spec : graph.values) replace_in(spec.shape);
  for (Node& node : graph.nodes) replace_in(node.attributes.dims);
}

}  // namespace

CallSizes::CallSizes(const GraphData& graph) {
  for (size_t input = 0; input < graph.inputs.size(); ++input) {
    const Shape& shape = graph.spec(graph.inputs[input]).shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<int> number = symbol_number(shape[axis]);
      if (!number || std::ranges::count(sources_, *number, &Source::symbol) > 0) continue;
      sources_.push_back({*number, input, axis});
      count_ = std::max<size_t>(count_, *number + 1);
    }
  }
  for (const Node& node : graph.nodes) {
    if (node.is(kRequire)) requirements_.push_back(node.attributes);
  }
}

void CallSizes::unify(GraphData& graph) {
  for (const Node& node : graph.nodes) {
    if (!node.is(kRequire)) continue;
    const Shape& sides = node.attributes.dims;
    const auto relation = node.attributes.payload_as<Requirement>().relation;
    if (relation != Requirement::Relation::equal) continue;
    if (const std::optional<Solution> solution = solve(sides[0], sides[1])) {
      replace_everywhere(graph, *solution);
    }
  }
}

void CallSizes::take_requirements(GraphData& graph) {
  for (const Node& node : graph.nodes) {
    if (node.is(kRequire)) requirements_.push_back(node.attributes);
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.is(kRequire); });
}

Ints CallSizes::of(Inputs inputs) const {
  Ints sizes(count_);
  for (const auto& [symbol, input, axis] : sources_) sizes[symbol] = inputs[input].shape()[axis];
  for (const Attributes& attributes : requirements_) {
    const auto& requirement = attributes.payload_as<Requirement>();
    const int64_t a = value_of(attributes.dims[0], sizes.data());
    const int64_t b = value_of(attributes.dims[1], sizes.data());
    if (requirement.holds(a, b)) continue;
    Shape dims = attributes.dims;
    fill_in(dims, sizes.data());
    requirement.raise(dims);
  }
  return sizes;
}

}  // namespace reel
