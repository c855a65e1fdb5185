// Joins the paths through a body into one graph, by replaying them as a tree of `cond`s.
#include <algorithm>

#include "jit/control/branch.h"
#include "jit/control/structure.h"
#include "jit/control/variable_flow.h"
#include "jit/trace/path.h"
#include "jit/trace/replay.h"
#include "lib/core/variable_state.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "lib/ops/truth.h"

namespace reel {
namespace {

/// What has been replayed so far, by the numbers that all paths from here on share.
struct Progress {
  size_t depth = 0, operations = 0;
  Tensors values{};
  std::vector<Variable> variables{};
};

/// The variables that the paths touch from `from` on, but for those that they make there.
VariableFlow flow_of(std::span<const Path> paths, const Progress& from) {
  VariableFlow flow;
  for (const Path& path : paths) {
    for (const Node& node : path.operations().subspan(from.operations)) {
      if (node.variables.empty()) continue;
      const size_t slot = node.variables[0];
      if (slot < from.variables.size()) {
        flow.add(from.variables[slot], node.is(kAssign));
      } else if (const TracedVariable& traced = path.recording.variables[slot]; !traced.made_here) {
        flow.add(traced.variable, node.is(kAssign));
      }
    }
  }
  return flow;
}

/// Replays `path` up to its next fork, or to its end.
void advance(const Path& path, Progress& progress) {
  const GraphData& graph = path.recording.graph;
  const std::span<const Node> operations = path.operations();
  const Fork end = progress.depth < path.choices.size()
                       ? path.choices[progress.depth].fork
                       : Fork{0, operations.size(), graph.values.size(), graph.variables.size()};
  const Tensors given = path.given_values();
  progress.values.insert(progress.values.end(), given.begin() + std::ssize(progress.values),
                         given.begin() + static_cast<ptrdiff_t>(end.values));
  for (size_t slot = progress.variables.size(); slot < end.variables; ++slot) {
    progress.variables.push_back(path.recording.variables[slot].variable);
  }
  for (const Node& node : graph.nodes) {
    if (!node.is(kConstant)) break;
    Tracer::current()->note_constant(given[node.output]);
  }
  for (; progress.operations < end.operations; ++progress.operations) {
    replay(operations[progress.operations], progress.values, progress.variables);
  }
}

Tensors results_of(const Path& path, const Progress& end, std::span<const TensorSpec> specs) {
  if (path.error) throw_when_run(path.error);
  Tensors results;
  for (size_t i = 0; i < specs.size(); ++i) {
    results.push_back(path.error ? broadcast_zeros(specs[i])
                                 : end.values[path.recording.graph.outputs[i]]);
    results[i] = as_spec("cond", results[i], specs[i]);
  }
  return results;
}

/// The paths have made the same choices so far.
Tensors join_from(std::span<const Path> paths, Progress progress,
                  std::span<const TensorSpec> specs) {
  advance(paths[0], progress);
  if (paths.size() == 1) return results_of(paths[0], progress, specs);

  const size_t depth = progress.depth++;
  const Tensor condition =
      truth_of("cond", progress.values[paths[0].choices[depth].fork.condition]);
  const size_t chose_true =
      std::ranges::count_if(paths, [&](const Path& path) { return path.choices[depth].outcome; });
  VariableFlow flow = flow_of(paths, progress);
  const Tensors written = flow.read();
  return flow.write_back(bind_branch(condition, close_branches([&](bool outcome) {
                                       return flow.run(written, [&] {
                                         return join_from(outcome ? paths.first(chose_true)
                                                                  : paths.subspan(chose_true),
                                                          progress, specs);
                                       });
                                     })));
}

/// Gives the joined trace what the paths' own tracers found out.
void take_findings(std::span<const Path> paths, Recording& joined) {
  std::unordered_map<uint64_t, TracedVariable*> by_id;
  for (TracedVariable& traced : joined.variables) {
    traced.captured = false;
    by_id.emplace(state_of(traced.variable).id, &traced);
  }
  for (const Path& path : paths) {
    joined.sources.insert(path.recording.sources.begin(), path.recording.sources.end());
    for (const auto& [variable, epoch, captured, made_here] : path.recording.variables) {
      const auto found = by_id.find(state_of(variable).id);
      if (found == by_id.end()) continue;
      TracedVariable& traced = *found->second;
      traced.epoch = std::min(traced.epoch, epoch);
      traced.captured = traced.captured || captured;
      traced.made_here = made_here;
    }
  }
}

}  // namespace

Recording join(std::span<const Path> paths, std::span<const TensorSpec> specs, bool is_carried) {
  const GraphData& first = paths[0].recording.graph;
  Tracer tracer(first.name, {.is_carried = is_carried});
  Progress start;
  for (size_t i = 0; i < paths[0].input_count(); ++i) {
    start.values.push_back(tracer.input(first.spec(first.inputs[i])));
  }
  // The arguments' variables keep their places, and one that is only returned has a place too.
  for (const Path& path : paths) {
    for (const TracedVariable& traced : path.recording.variables) {
      if (!traced.made_here) tracer.slot_of(traced.variable);
    }
  }
  Recording joined = tracer.finish(join_from(paths, std::move(start), specs));
  take_findings(paths, joined);
  return joined;
}

}  // namespace reel
