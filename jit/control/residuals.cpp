#include "jit/control/residuals.h"
#include "jit/trace/replay.h"

#include <ranges>

namespace reel {
namespace {

std::vector<bool> find_invariant(const GraphData& graph, std::span<const Lifetime> lifetimes) {
  std::vector<bool> invariant(graph.values.size());
  for (size_t i = 0; i < lifetimes.size(); ++i) {
    invariant[graph.inputs[i]] = lifetimes[i] == Lifetime::invariant;
  }
  for (const Node& node : graph.nodes) {
    const bool follows =
        !is_observable(node) && graphs_of(node.attributes).empty() &&
        std::ranges::all_of(node.inputs, [&](ValueId input) -> bool { return invariant[input]; });
    std::fill_n(invariant.begin() + node.output, node.output_count, follows);
  }
  return invariant;
}

}  // namespace

SplitBody::SplitBody(std::shared_ptr<const Linearization> linearization, size_t output_count,
                     std::span<const Lifetime> lifetimes)
    : forward(linearization->forward()),
      linearization_(std::move(linearization)),
      output_count_(output_count),
      recovery_(forward) {
  recovery_.outputs.erase(recovery_.outputs.begin(),
                          recovery_.outputs.begin() + static_cast<ptrdiff_t>(output_count));
  forward.outputs.resize(output_count);
  const auto save = [&](ValueId value) {
    forward.outputs.push_back(value);
    recovery_.inputs.push_back(value);
  };

  const std::vector<bool> invariant = find_invariant(forward, lifetimes);
  std::vector<bool> needed(forward.values.size());
  for (const ValueId residual : recovery_.outputs) needed[residual] = true;
  for (Node& node : std::views::reverse(recovery_.nodes)) {
    bool is_made_again = false;
    for (ValueId value = node.output; value < node.output + node.output_count; ++value) {
      if (!needed[value]) continue;
      is_made_again = invariant[value] || node.primitive->view != nullptr;
      if (!is_made_again) save(value);
    }
    for (const ValueId input : node.inputs) needed[input] = needed[input] || is_made_again;
    if (!is_made_again) node.primitive = nullptr;
  }
  std::erase_if(recovery_.nodes, [](const Node& node) { return node.primitive == nullptr; });

  for (size_t i = 0; i < lifetimes.size(); ++i) {
    const ValueId input = forward.inputs[i];
    if (lifetimes[i] != Lifetime::fleeting || !needed[input]) continue;
    recovery_.inputs[i] = recovery_.add_value(forward.spec(input));
    save(input);
  }
  remove_dead_nodes(forward);
}

Tensors SplitBody::pull_back(Inputs inputs, Inputs saved, Inputs cotangents) const {
  const Tensors residuals = replay(recovery_, joined({inputs, saved}));
  Tensors results(inputs.size());
  linearization_->pull_back(joined({Tensors(output_count_), residuals}), cotangents, results);
  return results;
}

}  // namespace reel
