#include "jit/session/step_tracer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "jit/session/fed_sizes.h"
#include "jit/trace/replay.h"
#include "jit/trace/tracer.h"
#include "lib/core/fail.h"
#include "lib/core/variable_state.h"
#include "reel/detail/loops.h"

namespace reel {
namespace {

using Tensors = std::vector<Tensor>;

/// One way through the slices of a graph's paths. The paths that are still possible agree so far,
/// so the first stands for all, and a node runs if any of them needs it.
class Walk {
 public:
  Walk(std::span<const NamedPath> paths, std::span<const GraphSlice> slices, const Request& request,
       Tensors feeds)
      : paths_(paths), slices_(slices), request_(request), feeds_(std::move(feeds)) {}

  Tensors run() {
    for (size_t depth = 0;; ++depth) {
      const bool is_last = depth == path().choices.size();
      advance_to(is_last ? path().graph.nodes.size() : path().choices[depth].position);
      if (is_last && path().error) std::rethrow_exception(path().error);
      const auto goes_on = [&](const GraphSlice& slice) { return slice.depth > depth; };
      if (std::ranges::none_of(slices_, goes_on)) return fetched();
      branch(depth);
    }
  }

 private:
  const NamedPath& path() const { return paths_[0]; }

  void branch(size_t depth) {
    const bool outcome = static_cast<bool>(values_[path().choices[depth].condition]);
    const size_t chose_true = std::ranges::count_if(
        paths_, [&](const NamedPath& other) { return other.choices[depth].outcome; });
    paths_ = outcome ? paths_.first(chose_true) : paths_.subspan(chose_true);
    slices_ = outcome ? slices_.first(chose_true) : slices_.subspan(chose_true);
  }

  void advance_to(size_t end) {
    const GraphData& graph = path().graph;
    values_.resize(graph.values.size());
    variables_.resize(graph.variables.size());
    for (const auto& [value, tensor] : path().captures) values_[value] = tensor;
    take_feeds(end);
    for (; position_ < end; ++position_) {
      const auto needs_it = [&](const GraphSlice& slice) { return slice.needed[position_]; };
      if (std::ranges::any_of(slices_, needs_it)) apply(graph.nodes[position_]);
    }
  }

  void take_feeds(size_t end) {
    std::vector<FedSizes::Axis> axes;
    for (const auto& [value, number] : slices_[0].fed) {
      if (path().position_after(value) > end || !fed_.insert(value).second) continue;
      const TensorSpec& spec = path().graph.spec(value);
      const Tensor& feed = values_[value] = feeds_[number];
      const std::string& name = request_.feeds[number].name;
      if (with_dynamic_sizes(spec) != with_dynamic_sizes(feed.spec())) {
        fail(R"(Session: cannot feed "{}": the C++ branch taken makes it {}, and another {})", name,
             spec, feed.spec());
      }
      for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
        if (spec.shape[axis].is_symbolic())
          axes.push_back({spec.shape[axis], feed.shape()[axis], name});
      }
    }
    sizes_.learn(std::move(axes));
  }

  void apply(Node node) {
    for (Dim& dim : node.attributes.dims) dim = sizes_(dim, path());
    for (const int32_t slot : node.variables) {
      if (variables_[slot].defined()) continue;
      const GraphVariable& own = path().graph.variables[slot];
      variables_[slot] =
          own.local ? unassigned_variable(own.spec, {own.name, false}) : path().variables[slot];
    }
    replay(node, values_, variables_);
    for (ValueId value = node.output; value < node.output + node.output_count; ++value) {
      if (fed_.contains(value)) values_[value] = feeds_[slices_[0].fed.at(value)];
    }
  }

  Tensors fetched() const {
    Tensors results;
    for (const Edge& fetch : request_.fetches) {
      if (const std::optional<ValueId> value = value_of(fetch, path())) {
        results.push_back(values_[*value]);
      } else if (fetch.port != Edge::kEffect) {
        fail(R"(Session: cannot fetch "{}": the C++ branch taken does not make it)", fetch.name);
      }
    }
    return results;
  }

  std::span<const NamedPath> paths_;
  std::span<const GraphSlice> slices_;
  const Request& request_;
  const Tensors feeds_;
  size_t position_ = 0;
  Tensors values_;
  std::vector<Variable> variables_;
  std::set<ValueId> fed_;
  FedSizes sizes_;
};

void require_fed(std::span<const NamedPath> paths, std::span<const GraphSlice> slices) {
  std::set<std::string> unfed;
  for (size_t i = 0; i < paths.size(); ++i) {
    for (const ValueId input : slices[i].unfed) unfed.insert(paths[i].input_names.at(input));
  }
  if (unfed.empty()) return;
  const bool is_one = unfed.size() == 1;
  fail(R"(Session: the fetches need the placeholder{} "{}", which {} not fed)", is_one ? "" : "s",
       fmt::to_string(fmt::join(unfed, R"(", ")")), is_one ? "is" : "are");
}

}  // namespace

SessionStep trace_step(const GraphState& graph, const Request& request,
                       Program::Counter compilations) {
  std::vector<GraphSlice> slices;
  slices.reserve(graph.paths.size());
  for (const NamedPath& path : graph.paths) slices.emplace_back(path, request);
  require_fed(graph.paths, slices);

  SessionStep step;
  for (const Edge& feed : request.feeds) step.feed_specs.push_back(graph.spec_of(feed));
  const StackScope unseen(nullptr);
  Recording recording = trace_paths(graph.paths[0].graph.name, [&](Tracer& tracer) {
                          Tensors feeds;
                          for (const TensorSpec& spec : step.feed_specs) {
                            feeds.push_back(tracer.input(spec));
                          }
                          return detail::kept(Walk(graph.paths, slices, request, feeds).run());
                        }).recording;
  for (size_t slot = 0; slot < recording.variables.size(); ++slot) {
    step.variables.push_back(recording.variables[slot].variable);
    recording.graph.variables[slot].local = recording.variables[slot].made_here;
  }
  step.captures = std::move(recording.captures);
  verify(recording.graph);
  step.program = std::make_shared<Program>(std::move(recording.graph), std::move(compilations));
  return step;
}

}  // namespace reel
