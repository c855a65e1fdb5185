#include "jit/trace/trace.h"

#include <algorithm>

#include "jit/inspect/numerics.h"
#include "jit/trace/compiled_program.h"
#include "jit/trace/paths.h"
#include "jit/trace/replay.h"
#include "lib/core/fail.h"
#include "lib/core/tree_visitors.h"
#include "lib/core/variable_state.h"
#include "lib/ir/sizes.h"
#include "reel/ops/elementwise.h"

namespace reel {
namespace {

size_t position_of(const Variable& variable, const Arguments& arguments) {
  const auto is_it = [&](const Variable* argument) { return argument->is(variable); };
  const auto* found = std::ranges::find_if(arguments.variables, is_it);
  return found == arguments.variables.end() ? SIZE_MAX : found - arguments.variables.begin();
}

/// Stands for a variable argument, whose memory a trace must not keep.
Variable blank_for(const Variable& argument) { return unassigned_variable(argument.spec(), {}); }

template <class T>
std::vector<const T*> addresses_of(std::span<const T> items) {
  std::vector<const T*> addresses;
  addresses.reserve(items.size());
  for (const T& item : items) addresses.push_back(&item);
  return addresses;
}

void add_tensor_paths(TreeRef tree, std::vector<std::string>& paths) {
  const std::vector<Leaf> leaves = detail::flatten(tree);
  std::vector<std::string> all = detail::leaf_paths(tree);
  for (size_t i = 0; i < all.size(); ++i) {
    if (leaves[i].tensor.defined()) paths.push_back(std::move(all[i]));
  }
}

void require_not_escaped(const std::string& name, const Tensor& tensor) {
  if (is_concrete(tensor) || (is_witness(tensor) && current_tracer() != nullptr)) return;
  for (const Interpreter* live = top_interpreter; live != nullptr; live = live->below()) {
    if (live->serial == stand_in(tensor).interpreter) return;
  }
  stand_in(tensor).throw_escaped(name);
}

}  // namespace

Trace::Trace(const std::string& name, const Invocation& invocation, const Arguments& arguments,
             Program::Counter compilations)
    : signature(arguments) {
  TracedBody body =
      trace_paths(name, [&](Tracer& tracer) { return run_body(tracer, invocation, arguments); });
  Recording& recording = body.recording;
  result_value = body.result.value;
  for (const TreeRef argument : invocation.arguments) add_tensor_paths(argument, input_paths);
  add_tensor_paths(body.result.tree, output_paths);
  visit_leaves(
      body.result.tree, [](const Tensor&) {},
      [&](Variable& leaf) {
        const bool is_argument = VariableAccess::argument_of(leaf) == body.tracer;
        result_positions_.push_back(is_argument ? position_of(leaf, arguments) : kNoArgument);
        if (is_argument) VariableAccess::rebind(leaf, blank_for(leaf));
      });
  captures = std::move(recording.captures);
  for (const Tensor& capture : captures) require_not_escaped(name, capture);
  is_transient = !std::ranges::all_of(captures, is_concrete);
  note_variables(std::move(recording.variables), recording.graph);

  const auto is_source = [&](const Tensor& tensor) {
    return recording.sources.contains(tensor.impl().id);
  };
  if (std::ranges::any_of(captures, is_source) ||
      std::ranges::any_of(arguments.tensors, is_source, [](const Tensor* x) { return *x; })) {
    tensor_aliases_ = aliases_of(arguments);
  }
  verify(recording.graph);
  program = std::make_shared<Program>(std::move(recording.graph), std::move(compilations));
  for (const auto& [slot, epoch] : captured_epochs_) ++state_of(variables_[slot]).capturing_traces;
}

TracedResult Trace::run_body(Tracer& tracer, const Invocation& invocation,
                             const Arguments& arguments) {
  input_specs.clear();
  argument_positions_.clear();
  const auto stand_in_for = [&](Tensor& leaf) {
    // It keeps the argument's id, so that a tape in the body sees the aliases that it would
    // eagerly.
    const uint64_t id = leaf.impl().id;
    leaf = tracer.input(input_specs.emplace_back(arguments.spec(input_specs.size())));
    leaf.impl().id = id;
  };
  const auto mark_as_argument = [&](Variable& leaf) {
    VariableAccess::set_argument_of(leaf, tracer.serial);
    if (tracer.slot_of(leaf) == std::ssize(argument_positions_)) {
      argument_positions_.push_back(position_of(leaf, arguments));
    }
  };
  return invocation.body([&](TreeRef copy) { visit_leaves(copy, stand_in_for, mark_as_argument); });
}

Trace::~Trace() {
  for (const auto& [slot, epoch] : captured_epochs_) --state_of(variables_[slot]).capturing_traces;
}

void Trace::note_variables(std::vector<TracedVariable> traced, GraphData& graph) {
  argument_positions_.resize(traced.size(), kNoArgument);
  for (size_t slot = 0; slot < traced.size(); ++slot) {
    const auto& [variable, epoch, captured, made_here] = traced[slot];
    const bool per_thread = captured && state_of(variable).of_this_thread != nullptr;
    has_per_thread_variables_ = has_per_thread_variables_ || per_thread;
    // Another thread's generator is not looked up, and on that thread would be two variables in
    // one.
    is_transient =
        is_transient || (per_thread && !state_of(variable).of_this_thread().is(variable));
    if (made_here && VariableAccess::shared_state(variable).use_count() == 1) {
      graph.variables[slot].local = true;
      variable.set_trainable(false);
    } else if (made_here) {
      initializes = true;
    } else if (captured) {
      is_transient = is_transient || !has_value(variable);
      captured_epochs_.emplace_back(slot, epoch);
    }
    variables_.push_back(captured || made_here ? variable : blank_for(variable));
  }
}

bool Trace::is_stale() const {
  return std::ranges::any_of(captured_epochs_, [&](const auto& captured) {
    const auto& state = VariableAccess::shared_state(variables_[captured.first]);
    // Assigning a container of variables destroys their handles, and rebinds none.
    const bool dropped =
        state.use_count() <= state->capturing_traces && state->of_this_thread == nullptr;
    return dropped || state->epoch != captured.second;
  });
}

std::vector<size_t> Trace::aliases_of(const Arguments& arguments) const {
  std::vector<size_t> aliases = arguments.tensor_aliases();
  for (const Tensor& capture : captures) {
    const auto is_it = [&](const Tensor* x) { return x->impl().id == capture.impl().id; };
    aliases.push_back(std::ranges::find_if(arguments.tensors, is_it) - arguments.tensors.begin());
  }
  return aliases;
}

bool Trace::aliases_alike(const Arguments& arguments) const {
  if (tensor_aliases_ && *tensor_aliases_ != aliases_of(arguments)) return false;
  return arguments.variables.empty() ||
         std::ranges::all_of(captured_epochs_, [&](const auto& captured) {
           const Variable& variable = variables_[captured.first];
           const auto of_this_thread = state_of(variable).of_this_thread;
           return position_of(of_this_thread ? of_this_thread() : variable, arguments) ==
                  argument_positions_[captured.first];
         });
}

void Trace::pass_on_aliases(Interpreter& tracer, Inputs inputs) const {
  if (tensor_aliases_) {
    for (const Tensor& input : inputs) tracer.note_source({.tensor = input});
  }
  for (const auto& [slot, epoch] : captured_epochs_) {
    if (argument_positions_[slot] != kNoArgument)
      tracer.note_source({.variable = variables_[slot]});
  }
}

std::vector<Variable> Trace::variables_for(std::span<const Variable* const> arguments) const {
  std::vector<Variable> variables;
  for (size_t slot = 0; slot < variables_.size(); ++slot) {
    const size_t position = argument_positions_[slot];
    const auto of_this_thread = state_of(variables_[slot]).of_this_thread;
    if (position != kNoArgument) {
      variables.push_back(*arguments[position]);
    } else {
      variables.push_back(of_this_thread != nullptr && !is_transient ? of_this_thread()
                                                                     : variables_[slot]);
    }
  }
  return variables;
}

std::vector<Variable> Trace::variables_for(std::span<const Variable> variable_arguments) const {
  return variables_for(addresses_of(variable_arguments));
}

std::vector<Tensor> Trace::conformed_inputs(Inputs given) const {
  const std::string& name = program->graph.name;
  if (given.size() != input_specs.size()) {
    fail("{}: needs {} tensors, got {}", name, input_specs.size(), given.size());
  }
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!inputs.emplace_back(conformed(name, given[i], input_specs[i])).defined()) {
      fail("{}: tensor {} must be {}, got {}", name, i, input_specs[i], given[i].spec());
    }
  }
  return inputs;
}

std::vector<Tensor> Trace::call(std::span<const Tensor* const> tensors,
                                std::span<const Variable* const> variable_arguments) const {
  std::vector<Tensor> inputs;
  inputs.reserve(tensors.size() + captures.size());
  for (const Tensor* tensor : tensors) inputs.push_back(*tensor);
  inputs.insert(inputs.end(), captures.begin(), captures.end());
  if (Interpreter* tracer = current_tracer()) pass_on_aliases(*tracer, inputs);

  std::vector<Variable> rebound;
  if (has_per_thread_variables_ || !variable_arguments.empty()) {
    rebound = variables_for(variable_arguments);
  }
  const std::span<const Variable> variables = rebound.empty() ? variables_ : rebound;

  // Compiling would cost more than it saves for a graph that runs once.
  if (initializes || is_transient) {
    const InFunction function(program->graph.name);
    std::vector<Tensor> outputs = replay(program->graph, inputs, variables);
    if (checks_numerics()) require_blameless(outputs);
    for (Tensor& output : outputs) {
      if (is_concrete(output) && is_borrowed(output)) output = copy(output);
    }
    return outputs;
  }
  std::vector<Tensor> outputs(program->graph.outputs.size());
  program->call(inputs, variables, outputs);
  if (checks_numerics()) require_blameless(outputs);
  return outputs;
}

void Trace::fill(TreeRef result, std::vector<Tensor> outputs, const Arguments& arguments) const {
  size_t next_tensor = 0, next_variable = 0;
  visit_leaves(
      result, [&](Tensor& leaf) { leaf = std::move(outputs[next_tensor++]); },
      [&](Variable& leaf) {
        const size_t position = result_positions_[next_variable++];
        if (position != kNoArgument) VariableAccess::rebind(leaf, *arguments.variables[position]);
      });
}

int ConcreteFunction::kernel_count() const { return trace_->program->compiled().kernel_count(); }

std::vector<Tensor> ConcreteFunction::operator()(const std::vector<Tensor>& inputs) const {
  const std::vector<Tensor> converted = trace_->conformed_inputs(inputs);
  return trace_->call(addresses_of<Tensor>(converted), addresses_of<Variable>(variables_));
}

}  // namespace reel
