#include "jit/trace/linearization.h"

#include <algorithm>

#include "jit/trace/replay.h"
#include "jit/trace/tracer.h"
#include "lib/core/symbolic.h"
#include "lib/ir/sizes.h"

namespace reel {

Linearization::Linearization(const GraphData& graph, const InputMask& wanted,
                             Program::Counter compilations)
    : name_(graph.name), compilations_(std::move(compilations)) {
  Retracer retracer(graph);
  const std::vector<Tensor> inputs = retracer.own_inputs();
  const std::vector<Variable>& variables = retracer.variables;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i]) continue;
    source_positions_.push_back(i);
    if (i < inputs.size()) {
      tape_.watch(sources_.emplace_back(detail::Leaf{.tensor = inputs[i]}).tensor);
    } else {
      const Variable& variable = variables[i - inputs.size()];
      tape_.watch(sources_.emplace_back(detail::Leaf{.variable = variable}).variable);
    }
  }
  const std::vector<bool> symbols = symbols_of(graph);
  witnesses_.resize(symbols.size());
  tape_.enter();
  targets_ = replay(graph, inputs, variables);
  tape_.leave();

  // The pass from all outputs reads every residual that any other could.
  std::vector<bool> differentiable;
  differentiable.reserve(targets_.size());
  for (const Tensor& target : targets_) differentiable.push_back(tape_.tracks(target));
  std::vector<Tensor> outputs = targets_;
  for (size_t number = 0; number < symbols.size(); ++number) {
    if (!symbols[number]) continue;
    witnesses_[number] = outputs.size();
    outputs.push_back(witness_of(symbol(static_cast<int>(number))));
  }
  for (const Tensor& residual : backward_pass(differentiable).residuals) {
    if (is_witness(residual)) continue;
    residual_by_id_.emplace(residual.impl().id, outputs.size());
    outputs.push_back(residual);
  }
  forward_ = std::make_shared<Program>(retracer.finish(std::move(outputs)), compilations_);
}

const Linearization::BackwardPass& Linearization::backward_pass(
    const std::vector<bool>& has_cotangent) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = backward_passes_.find(has_cotangent); known != backward_passes_.end()) {
    return known->second;
  }
  Tracer tracer(name_ + ".backward", {.absorbs_tensors = true});
  tracer.reserve_symbols(static_cast<int>(witnesses_.size()));
  std::vector<Tensor> targets, cotangents;
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (!has_cotangent[i]) continue;
    targets.push_back(targets_[i]);
    const Tensor& target = targets_[i];
    cotangents.push_back(tracer.input(TensorSpec(target.shape(), target.dtype(), target.device())));
  }
  const std::vector<Tensor> gradients = tape_.pull_back(targets, cotangents, sources_, true);

  BackwardPass pass;
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    outputs.push_back(gradients[i]);
    pass.results.push_back(source_positions_[i]);
  }
  Recording recording = tracer.finish(std::move(outputs));
  recording.graph.variables.clear();
  pass.program = std::make_shared<Program>(std::move(recording.graph), compilations_);
  pass.residuals = std::move(recording.captures);
  return backward_passes_[has_cotangent] = std::move(pass);
}

size_t Linearization::place_of(const Tensor& residual) const {
  if (is_witness(residual)) return witnesses_[symbol_number(residual.size(0)).value()];
  return residual_by_id_.at(residual.impl().id);
}

Pullback Linearization::run(Inputs inputs, std::span<const Variable> variables,
                            Outputs outputs) const {
  std::vector<Tensor> values(forward_->graph.outputs.size());
  forward_->call(inputs, variables, values);
  std::ranges::move(Outputs(values).first(outputs.size()), outputs.begin());
  return [self = shared_from_this(), values = std::move(values)](
             Inputs cotangents, Outputs results) { self->pull_back(values, cotangents, results); };
}

void Linearization::pull_back(Inputs values, Inputs cotangents, Outputs results) const {
  std::vector<bool> has_cotangent(cotangents.size());
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < cotangents.size(); ++i) {
    has_cotangent[i] = cotangents[i].defined() && tracks(i);
    if (has_cotangent[i]) inputs.push_back(cotangents[i]);
  }
  const BackwardPass& pass = backward_pass(has_cotangent);
  // A rule with no result may still have to throw.
  if (pass.results.empty() && std::ranges::none_of(pass.program->graph.nodes, is_observable))
    return;
  for (const Tensor& residual : pass.residuals) {
    inputs.push_back(values[place_of(residual)]);
  }
  std::vector<Tensor> gradients(pass.results.size());
  pass.program->call(inputs, {}, gradients);
  for (size_t i = 0; i < gradients.size(); ++i) results[pass.results[i]] = std::move(gradients[i]);
}

}  // namespace reel
