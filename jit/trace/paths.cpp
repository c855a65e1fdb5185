#include "jit/trace/paths.h"

#include <algorithm>
#include <cstring>

#include "jit/control/structure.h"
#include "jit/trace/path.h"
#include "jit/trace/replay.h"
#include "lib/core/fail.h"
#include "lib/core/variable_state.h"
#include "lib/ir/backend.h"

namespace reel {
namespace {

[[noreturn]] void throw_too_many(const std::string& name) {
  fail(R"(function "{}": its C++ branches on traced tensors make more than {} paths; use cond() )"
       "for a branch, and while_loop() for a loop",
       name, PathOptions().most_paths);
}

/// Runs the body once. It follows `script`, and from there on finds every condition true.
Path follow(const std::string& name, FunctionRef<TracedResult(Tracer&)> run,
            const std::vector<bool>& script, const PathOptions& options) {
  Path path;
  bool is_endless = false;
  const auto choose = [&](const Fork& fork) {
    for (const auto& [earlier, outcome] : path.choices) {
      if (earlier.condition == fork.condition) return outcome;
    }
    const size_t depth = path.choices.size();
    is_endless = depth + 1 == options.most_paths;
    if (is_endless) throw_too_many(name);
    path.choices.push_back({fork, depth >= script.size() || script[depth]});
    return path.choices.back().outcome;
  };
  Tracer tracer(name, {.is_carried = options.is_carried, .choose = choose});
  path.tracer = tracer.serial;
  std::vector<Tensor> outputs;
  try {
    visit_leaves(
        path.result.emplace(run(tracer)).tree, [&](const Tensor& leaf) { outputs.push_back(leaf); },
        [&](const Variable& leaf) { tracer.slot_of(leaf); });
  } catch (const NestedTooDeeply&) {
    throw;
  } catch (...) {
    if (path.choices.empty()) throw;
    path.error = std::current_exception();
  }
  if (is_endless) throw_too_many(name);
  path.recording = tracer.finish(std::move(outputs));
  return path;
}

/// The choices up to the last that has an untried way, with that way. Empty if there is none.
std::vector<bool> script_after(const Path& path) {
  std::vector<bool> script;
  script.reserve(path.choices.size());
  for (const Path::Choice& choice : path.choices) script.push_back(choice.outcome);
  while (!script.empty() && !script.back()) script.pop_back();
  if (!script.empty()) script.back() = false;
  return script;
}

bool same_operation(const Node& a, const Node& b) {
  const auto described = [](const Attributes& attributes) {
    return std::tuple(attributes.ints, attributes.dims, attributes.dtype,
                      attributes.payload ? attributes.payload->describe() : "");
  };
  return a.primitive == b.primitive && a.inputs == b.inputs && a.variables == b.variables &&
         described(a.attributes) == described(b.attributes);
}

bool same_value(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  if (a.impl().id == b.impl().id) return true;
  // What belongs to an outer trace has no elements to compare.
  if (!is_concrete(a) || !is_concrete(b)) return a.spec() == b.spec();
  return have_same_bits(a, b);
}

bool same_variable(const TracedVariable& a, const TracedVariable& b) {
  return a.variable.is(b.variable) || (a.made_here && b.made_here);
}

/// Whether `later` did what `earlier` did, up to its fork numbered `depth`.
bool repeats(const Path& earlier, const Path& later, size_t depth) {
  if (later.choices.size() <= depth) return false;
  const Fork& fork = earlier.choices[depth].fork;
  const auto equal_up_to = [](const auto& a, const auto& b, size_t count, auto same) {
    return std::equal(a.begin(), a.begin() + count, b.begin(), same);
  };
  return fork == later.choices[depth].fork &&
         equal_up_to(earlier.operations(), later.operations(), fork.operations, same_operation) &&
         equal_up_to(earlier.given_values(), later.given_values(), fork.values, same_value) &&
         equal_up_to(earlier.recording.variables, later.recording.variables, fork.variables,
                     same_variable);
}

}  // namespace

std::vector<Path> explore(const std::string& name, FunctionRef<TracedResult(Tracer&)> run,
                          const PathOptions& options) {
  std::vector<Path> paths;
  std::vector<bool> script;
  do {
    if (paths.size() == options.most_paths) throw_too_many(name);
    Path path = follow(name, run, script, options);
    if (!path.choices.empty()) require_no_kept_variable(name, path.recording);
    if (!paths.empty() && !repeats(paths.back(), path, script.size() - 1)) {
      fail(R"(function "{}": it runs again for each way through a C++ branch on a traced tensor, )"
           "but did not repeat what it did before the branch; keep changing C++ state out of it, "
           "or use cond()",
           name);
    }
    script = script_after(paths.emplace_back(std::move(path)));
  } while (!script.empty());
  return paths;
}

std::span<const Node> Path::operations() const {
  const std::vector<Node>& nodes = recording.graph.nodes;
  return {std::ranges::find_if(nodes, [](const Node& node) { return !node.is(kConstant); }),
          nodes.end()};
}

std::vector<Tensor> Path::given_values() const {
  const GraphData& graph = recording.graph;
  std::vector<Tensor> values(graph.values.size());
  for (size_t i = 0; i < recording.captures.size(); ++i) {
    values[graph.inputs[input_count() + i]] = recording.captures[i];
  }
  for (const Node& node : graph.nodes) {
    if (!node.is(kConstant)) break;
    values[node.output] = node.attributes.payload_as<ConstantPayload>().value;
  }
  return values;
}

TracedBody trace_paths(const std::string& name, FunctionRef<TracedResult(Tracer&)> run,
                       const PathOptions& options) {
  std::vector<Path> paths = explore(name, run, options);
  const Path* first = nullptr;
  std::optional<TracedResult> result;
  std::vector<TreeRef> trees;
  for (const Path& path : paths) {
    if (!path.result) continue;
    trees.push_back(path.result->tree);
    if (first != nullptr) continue;
    first = &path;
    result = path.result;
  }
  if (!result) std::rethrow_exception(paths[0].error);
  if (paths.size() == 1) return {std::move(paths[0].recording), *result, first->tracer};
  return {join(paths, common_specs(name, trees), options.is_carried), *result, first->tracer};
}

void require_no_kept_variable(const std::string& name, const Recording& recording) {
  for (const TracedVariable& traced : recording.variables) {
    if (!traced.made_here || VariableAccess::shared_state(traced.variable).use_count() == 1) {
      continue;
    }
    fail(R"(function "{}": it keeps a Variable that it made in a traced loop, or in code that )"
         "runs for each way through a branch; make the variable beforehand",
         name);
  }
}

void pass_on_sources(const Recording& recording) {
  Tracer* outer = Tracer::current();
  if (outer == nullptr) return;
  for (const Tensor& capture : recording.captures) {
    if (recording.sources.contains(capture.impl().id)) outer->note_source({.tensor = capture});
  }
}

TracedResult run_as_graph(const std::string& name, FunctionRef<TracedResult()> run,
                          const PathOptions& options) {
  const TracedBody body = trace_paths(name, [&](Tracer&) { return run(); }, options);
  const Recording& recording = body.recording;
  pass_on_sources(recording);
  std::vector<Variable> variables;
  variables.reserve(recording.variables.size());
  for (const TracedVariable& traced : recording.variables) variables.push_back(traced.variable);
  replace_tensors(body.result.tree, replay(recording.graph, recording.captures, variables));
  return body.result;
}

}  // namespace reel
