#include "jit/session/slice.h"

#include <algorithm>

#include "lib/core/fail.h"
#include "lib/core/symbolic.h"
#include "lib/ir/sizes.h"
#include "lib/ops/primitives.h"

namespace reel {
namespace {

bool uses_only(const Shape& shape, const std::vector<bool>& symbols) {
  std::vector<bool> with_these = symbols;
  mark_symbols(shape, with_these);
  return with_these == symbols;
}

}  // namespace

GraphSlice::GraphSlice(const NamedPath& path, const Request& request)
    : needed(path.graph.nodes.size()), path_(path) {
  for (size_t i = 0; i < request.feeds.size(); ++i) {
    const std::optional<ValueId> value = value_of(request.feeds[i], path);
    if (!value) continue;
    if (const auto [other, added] = fed.emplace(*value, i); !added) {
      fail(R"(Session: "{}" and "{}" are one edge, which is fed twice)",
           request.feeds[other->second].name, request.feeds[i].name);
    }
  }
  size_t end = 0;
  for (const Edge& fetch : request.fetches) {
    const Referent* referent = path.find(fetch.name);
    if (const std::optional<ValueId> value = value_of(fetch, path)) {
      need_value(*value);
      end = std::max(end, path.position_after(*value));
    } else if (referent != nullptr && fetch.port == Edge::kEffect) {
      need_effect(*referent);
      end = std::max(end, referent->last);
    } else {
      end = SIZE_MAX;  // Only a run that comes all this way may fail for the lack of it.
    }
  }
  for (; depth < path.choices.size() && path.choices[depth].position < end; ++depth) {
    need_value(path.choices[depth].condition);
  }
  follow_needs();
  add_requirements();
}

GraphSlice::GraphSlice(const NamedPath& path, std::span<const size_t> roots)
    : needed(path.graph.nodes.size()), path_(path) {
  for (const size_t root : roots) need_node(root);
  follow_needs();
}

void GraphSlice::need_value(ValueId value) {
  if (fed.contains(value) || path_.captures.contains(value)) return;
  if (path_.producers[value] == NamedPath::kNoNode) unfed.push_back(value);
  need_node(path_.producers[value]);
}

void GraphSlice::need_node(size_t number) {
  if (number == NamedPath::kNoNode || needed[number]) return;
  needed[number] = true;
  pending_.push_back(number);
}

void GraphSlice::need_effect(const Referent& effect) {
  for (size_t number = effect.first; number < effect.last; ++number) {
    const Node& node = path_.graph.nodes[number];
    const bool is_fed = node.output_count == 1 && fed.contains(node.output);
    if (is_observable(node) && !is_fed && !node.is(kRead) && !node.is(kRequire) &&
        !std::ranges::binary_search(path_.initializers, number)) {
      need_node(number);
    }
  }
}

void GraphSlice::follow_needs() {
  while (!pending_.empty()) {
    const size_t number = pending_.back();
    pending_.pop_back();
    for (const ValueId input : path_.graph.nodes[number].inputs) need_value(input);
    need_node(path_.companions[number]);
  }
}

/// A requirement is recorded once, for all later operations that rely on it. So it stays if any
/// needed node follows it, unless it is about a size that none of them has.
void GraphSlice::add_requirements() {
  const GraphData& graph = path_.graph;
  std::vector<bool> symbols;
  for (size_t number = graph.nodes.size(); number-- > 0;) {
    const Node& node = graph.nodes[number];
    if (needed[number]) {
      mark_symbols(node.attributes.dims, symbols);
      for (const ValueId input : node.inputs) mark_symbols(graph.spec(input).shape, symbols);
    } else if (node.is(kRequire)) {
      needed[number] = uses_only(node.attributes.dims, symbols);
    }
  }
}

}  // namespace reel
