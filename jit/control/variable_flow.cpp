#include "jit/control/variable_flow.h"

#include "autograd/stand_ins.h"
#include "jit/trace/replay.h"
#include "lib/core/variable_state.h"
#include "lib/ops/primitives.h"
#include "reel/ops/reductions.h"
#include "reel/ops/shape.h"

namespace reel {

const Primitive kFurthest = Rules{
    .name = "furthest",
    .family = Family::movement,
    .infer = [](const Operation& operation,
                std::span<TensorSpec> outputs) { outputs[0] = operation.inputs[0].spec(); },
    .view = [](const Attributes&, const Shape&, Layout&) { return true; },
    .batch = [](const Operation& operation, const InputMask&, Dim,
                Outputs outputs) { outputs[0] = bind(kFurthest, max(operation.inputs[0], 0)); },
};

/// Answers the reads and assignments of a body.
class VariableFlow::Answering final : public Interpreter {
 public:
  struct Values {
    Tensor first, assigned;
  };

  Answering() : Interpreter(Role::observer) { enter(); }

  Values& of(const Variable& variable) { return values_[state_of(variable).id]; }

  void apply(const Operation& operation, Outputs outputs) override {
    if (!operation.primitive.is(kRead) && !operation.primitive.is(kAssign)) {
      bind(operation, outputs);
      return;
    }
    const Variable& variable = operation.attributes.payload_as<VariablePayload>().variable;
    auto& [first, assigned] = of(variable);
    if (operation.primitive.is(kAssign)) {
      assigned = stop_gradient(assigned_value(operation, assigned));
    } else {
      outputs[0] =
          assigned.defined() ? read_after_assignment(variable, first, assigned) : renamed(first);
    }
  }

 private:
  std::unordered_map<uint64_t, Values> values_;
};

VariableFlow::VariableFlow(const Recording& recording) {
  for (const Node& node : recording.graph.nodes) {
    if (node.variables.empty()) continue;
    const TracedVariable& traced = recording.variables[node.variables[0]];
    if (!traced.made_here) add(traced.variable, node.is(kAssign));
  }
}

void VariableFlow::add(const Variable& variable, bool is_written) {
  const auto [place, added] = by_id_.try_emplace(state_of(variable).id, entries_.size());
  if (added) entries_.push_back({variable});
  entries_[place->second].is_written |= is_written;
}

Tensors VariableFlow::read() {
  Tensors written;
  for (Entry& entry : entries_) {
    entry.first = entry.variable.value();
    if (entry.is_written) written.push_back(stop_gradient(entry.first));
  }
  return written;
}

Tensors VariableFlow::run(Inputs written, FunctionRef<Tensors()> body) const {
  Answering answering;
  auto next = written.begin();
  for (const auto& [variable, is_written, first] : entries_) {
    answering.of(variable) = {first, is_written ? *next++ : Tensor()};
  }
  Tensors results = body();
  for (const Entry& entry : entries_) {
    if (entry.is_written) results.push_back(answering.of(entry.variable).assigned);
  }
  return results;
}

Tensors VariableFlow::run(Inputs written, const Recording& recording, Inputs inputs) const {
  std::vector<Variable> variables;
  variables.reserve(recording.variables.size());
  for (const TracedVariable& traced : recording.variables) variables.push_back(traced.variable);
  return run(written, [&] {
    return replay(recording.graph, joined({inputs, recording.captures}), variables);
  });
}

Tensors VariableFlow::write_back(Tensors results) const {
  const auto first_written = results.end() - std::ranges::count(entries_, true, &Entry::is_written);
  auto next = first_written;
  for (const Entry& entry : entries_) {
    if (!entry.is_written) continue;
    const Tensor& value = *next++;
    entry.variable.assign(state_of(entry.variable).counts_draws ? bind(kFurthest, value) : value);
  }
  results.erase(first_written, results.end());
  return results;
}

}  // namespace reel
