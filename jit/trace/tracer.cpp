#include "jit/trace/tracer.h"

#include <optional>

#include "jit/trace/signature.h"
#include "lib/core/devices.h"
#include "lib/core/fail.h"
#include "lib/core/symbolic.h"
#include "lib/core/variable_state.h"
#include "lib/ir/sizes.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "lib/ops/truth.h"
#include "reel/function.h"
#include "reel/ops/elementwise.h"

namespace reel {
namespace {

/// Ends a recursion without end before the stack does.
constexpr int kDeepestTrace = 256;

constinit thread_local int tracers_alive = 0;

class TracedValue final : public AbstractValue {
 public:
  TracedValue(uint64_t tracer, ValueId value, std::shared_ptr<const std::string> function)
      : AbstractValue(tracer), value(value), function_(std::move(function)) {}

  const Tensor& elements(std::string_view operation) const override {
    for (const Interpreter* live = top_interpreter; live != nullptr; live = live->below()) {
      if (live->serial != interpreter) continue;
      fail(R"({}: a traced tensor has no value yet (in function "{}"); return it, or use )"
           "print() or cond()",
           operation, *function_);
    }
    throw_escaped(operation);
  }

  [[noreturn]] void throw_escaped(std::string_view operation) const override {
    fail(R"({}: this tensor escaped from the trace of function "{}", so it has no value; return )"
         "it from the function, or assign it to a Variable",
         operation, *function_);
  }

  std::string_view adjective() const override { return "traced"; }

  const ValueId value;

 private:
  std::shared_ptr<const std::string> function_;
};

}  // namespace

Tracer::Tracer(std::string name, TracerOptions options)
    : Interpreter(Role::tracer),
      name_(std::make_shared<const std::string>(name)),
      options_(std::move(options)),
      variables_before_(last_variable_id()) {
  if (tracers_alive >= kDeepestTrace) {
    throw NestedTooDeeply(text(
        "function: branches and loops may lie {} deep at most. Both sides of a cond are traced, "
        "so a recursion through one never ends; use while_loop",
        kDeepestTrace));
  }
  recording_.graph.name = std::move(name);
  if (const Tracer* outer = current()) {
    symbol_bound_ = outer->symbol_bound_;
    options_.absorbs_tensors = options_.absorbs_tensors || outer->options_.absorbs_tensors;
  }
  enter();
  ++tracers_alive;
}

Tracer::~Tracer() { --tracers_alive; }

bool Tracer::exists() { return tracers_alive > 0; }

void Tracer::note_local(const Variable& variable) { locals_.insert(state_of(variable).id); }

std::string Tracer::unique_scope(const std::string& name) {
  return scopes_.take(current_scope() + name).substr(current_scope().size());
}

Tensor Tracer::tensor_of(ValueId value) const {
  return make_abstract(recording_.graph.spec(value),
                       std::make_unique<TracedValue>(serial, value, name_));
}

Tensor Tracer::input(TensorSpec spec) {
  for (Dim& dim : spec.shape) {
    if (dim == dynamic) dim = symbol(symbol_bound_);
    reserve_symbols(symbol_bound(dim));
  }
  GraphData& graph = recording_.graph;
  graph.inputs.push_back(graph.add_value(spec));
  return tensor_of(graph.inputs.back());
}

ValueId Tracer::value_of(const Tensor& tensor) {
  if (const auto* traced = abstract_value<TracedValue>(tensor, serial)) return traced->value;
  if (is_witness(tensor)) {
    const Tensor nothing = make_scalar(bool_, false);
    const Beside place(cpu());
    Tensor own;
    apply({kBroadcast, {&nothing, 1}, {.dims = tensor.shape()}}, {&own, 1});
    return value_of(own);
  }
  const auto [entry, added] = captures_by_id_.try_emplace(tensor.impl().id);
  if (added) {
    entry->second = recording_.graph.add_value(tensor.spec());
    recording_.captures.push_back(tensor);
    capture_values_.push_back(entry->second);
  }
  return entry->second;
}

int32_t Tracer::slot_of(const Variable& variable) {
  const VariableState& state = state_of(variable);
  const auto [entry, added] = slots_by_id_.try_emplace(state.id, slots_by_id_.size());
  if (added) {
    recording_.graph.variables.push_back(
        {state.spec, state.name, locals_.contains(state.id), state.counts_draws});
    const bool made_here = state.id > variables_before_ && !has_value(variable);
    recording_.variables.push_back({variable, state.epoch, false, made_here});
  }
  if (VariableAccess::argument_of(variable) != serial) {
    recording_.variables[entry->second].captured = true;
  }
  return entry->second;
}

void Tracer::note_source(const detail::Leaf& source) {
  if (source.variable.defined()) {
    slot_of(source.variable);
  } else {
    recording_.sources.insert(source.tensor.impl().id);
  }
}

void Tracer::apply(const Operation& operation, Outputs outputs) {
  const Primitive& primitive = operation.primitive;
  if (primitive.is(kAssign)) {
    record_assignment(operation);
  } else if (primitive.is(kRead)) {
    const int32_t slot = slot_of(operation.attributes.payload->variables()[0]);
    record({.primitive = &kRead, .variables = {slot}}, operation, outputs);
  } else if (primitive.is(kDecide)) {
    outputs[0] = decide(operation.inputs[0]);
  } else if (primitive.is(kDrawIndex) && options_.is_carried) {
    outputs[0] = draw_index(operation.attributes.dims);
  } else if (!primitive.is(kRequire) || is_new_requirement(operation.attributes)) {
    record({.primitive = &primitive, .attributes = operation.attributes}, operation, outputs);
  }
}

void Tracer::record(Node node, const Operation& operation, Outputs outputs) {
  std::vector<TensorSpec> specs(outputs.size());
  {
    // What a shape rule requires of dynamic sizes belongs to this graph.
    const StackScope own(this);
    infer_outputs(operation, specs);
  }
  for (const Tensor& input : operation.inputs) node.inputs.push_back(value_of(input));
  GraphData& graph = recording_.graph;
  node.output = static_cast<ValueId>(graph.values.size());
  node.output_count = static_cast<int32_t>(outputs.size());
  node.paused = pauses_ > 0;
  node.default_device = default_device;
  node.scope = current_scope().substr(std::min(outer_scope_length_, current_scope().size()));
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = tensor_of(graph.add_value(specs[i]));
  graph.nodes.push_back(std::move(node));
}

void Tracer::record_assignment(const Operation& operation) {
  const Attributes& attributes = operation.attributes;
  const auto& payload = attributes.payload_as<VariablePayload>();
  Tensor value = operation.inputs[0];
  if (payload.combine != nullptr) {
    std::vector<Tensor> inputs(1);
    apply({kRead, {}, attributes}, inputs);
    inputs.insert(inputs.end(), operation.inputs.begin(), operation.inputs.end());
    apply({*payload.combine, inputs, {attributes.ints, attributes.dims}}, {&value, 1});
  }
  record({.primitive = &kAssign, .variables = {slot_of(payload.variable)}},
         {kAssign, {&value, 1}, attributes}, {});
}

bool Tracer::is_new_requirement(const Attributes& attributes) {
  const auto& requirement = attributes.payload_as<Requirement>();
  const bool is_equality = requirement.relation == Requirement::Relation::equal;
  Dim a = attributes.dims[0], b = attributes.dims[1];
  if (is_equality ? a == b : is_never_negative(b - a)) return false;
  if (!a.is_symbolic() && !b.is_symbolic()) requirement.raise(attributes.dims);
  if (is_equality && a.bits() > b.bits()) std::swap(a, b);
  return requirements_.insert({int64_t{is_equality}, a.bits(), b.bits()}).second;
}

bool Tracer::decide(const Tensor& condition) {
  if (is_concrete(condition)) return static_cast<bool>(condition);
  if (!options_.choose) {
    fail(R"(bool: a traced tensor has no value here (in "{}"); choose with cond() or where())",
         *name_);
  }
  const ValueId value = value_of(condition);
  const GraphData& graph = recording_.graph;
  return options_.choose({value, graph.nodes.size(), graph.values.size(), graph.variables.size()});
}

Tensor Tracer::draw_index(const Shape& shape) {
  if (!example_.defined()) example_ = bind({kDrawIndex, {}, kNoAttributes});
  const StackScope own(this);
  return example_.to(default_device) * shape.numel() + iota(shape);
}

void Tracer::capture_unbound_symbols() {
  GraphData& graph = recording_.graph;
  std::vector<bool> unbound = symbols_of(graph);
  if (unbound.empty()) return;
  for (const auto* inputs : {&graph.inputs, &capture_values_}) {
    for (const ValueId input : *inputs) {
      for (const Dim dim : graph.spec(input).shape) {
        if (const std::optional<int> number = symbol_number(dim)) unbound[*number] = false;
      }
    }
  }
  for (int number = 0; number < std::ssize(unbound); ++number) {
    if (!unbound[number]) continue;
    recording_.captures.push_back(witness_of(symbol(number)));
    capture_values_.push_back(graph.add_value(recording_.captures.back().spec()));
  }
}

Recording Tracer::finish(std::vector<Tensor> outputs) {
  leave();
  GraphData& graph = recording_.graph;
  for (const Tensor& output : outputs) graph.outputs.push_back(value_of(output));
  outputs.clear();
  example_ = Tensor();
  capture_unbound_symbols();

  std::vector<Node> constant_nodes;
  std::vector<Tensor> captures;
  for (size_t i = 0; i < capture_values_.size(); ++i) {
    Tensor& capture = recording_.captures[i];
    const bool is_constant =
        options_.absorbs_tensors || is_exclusive(capture) || constants_.contains(capture.impl().id);
    if (is_concrete(capture) && is_constant) {
      const auto payload = std::make_shared<ConstantPayload>(std::move(capture));
      constant_nodes.push_back({&kConstant, {.payload = payload}, {}, capture_values_[i]});
    } else {
      graph.inputs.push_back(capture_values_[i]);
      captures.push_back(std::move(capture));
    }
  }
  graph.nodes.insert(graph.nodes.begin(), constant_nodes.begin(), constant_nodes.end());
  recording_.captures = std::move(captures);
  return std::move(recording_);
}

Tensor detail::example_of(const TensorSpec& spec) {
  require_valid_spec("concrete", spec);
  const auto name = std::make_shared<const std::string>("concrete");
  return make_abstract(placed("concrete", spec),
                       std::make_unique<TracedValue>(UINT64_MAX, 0, name));
}

}  // namespace reel
