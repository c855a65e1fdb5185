#include "jit/trace/replay.h"

#include <optional>

#include "lib/core/devices.h"
#include "lib/core/fail.h"
#include "lib/core/variable_state.h"
#include "lib/ir/sizes.h"
#include "lib/ops/primitives.h"
#include "reel/tape.h"

namespace reel {
namespace {

/// For each value, the last node that reads it; outputs are read after all nodes.
std::vector<size_t> last_uses(const GraphData& graph) {
  std::vector<size_t> last(graph.values.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const ValueId input : graph.nodes[i].inputs) last[input] = i;
  }
  for (const ValueId output : graph.outputs) last[output] = graph.nodes.size();
  return last;
}

void apply_again(const Node& node, Inputs operands, Attributes attributes, Outputs values,
                 std::span<const Variable> variables) {
  if (node.is(kConstant)) {
    values[node.output] = attributes.payload_as<ConstantPayload>().value;
    if (Tracer* tracer = Tracer::current()) tracer->note_constant(values[node.output]);
    return;
  }
  if (!node.variables.empty()) {
    attributes.payload = std::make_shared<VariablePayload>(variables[node.variables[0]]);
  }
  const Beside place(node.default_device);
  std::optional<InScope> scope;
  if (!node.scope.empty()) scope.emplace(node.scope);
  std::optional<PauseRecording> pause;
  if (node.paused) pause.emplace();
  bind({*node.primitive, operands, attributes}, values.subspan(node.output, node.output_count));
}

}  // namespace

std::vector<Tensor> replay(const GraphData& graph, Inputs inputs,
                           std::span<const Variable> variables) {
  const std::vector<size_t> last_use = last_uses(graph);
  const SizeBinding sizes(graph, inputs);
  std::vector<Tensor> values(graph.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  if (Tracer* tracer = variables.empty() ? nullptr : Tracer::current()) {
    for (size_t slot = 0; slot < graph.variables.size(); ++slot) {
      if (graph.variables[slot].local) tracer->note_local(variables[slot]);
    }
  }

  std::vector<Tensor> operands;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    operands.clear();
    for (const ValueId input : node.inputs) operands.push_back(values[input]);
    for (const ValueId input : node.inputs) {
      if (last_use[input] == i) values[input] = Tensor();
    }
    Attributes attributes = node.attributes;
    if (!sizes.changes_nothing()) attributes.dims = sizes(std::move(attributes.dims));
    apply_again(node, operands, std::move(attributes), values, variables);
  }

  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId output : graph.outputs) outputs.push_back(values[output]);
  return outputs;
}

void replay(const Node& node, Outputs values, std::span<const Variable> variables) {
  std::vector<Tensor> operands;
  operands.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) operands.push_back(values[input]);
  apply_again(node, operands, node.attributes, values, variables);
}

Retracer::Retracer(const GraphData& source)
    : source_(source), tracer_(source.name, {.absorbs_tensors = true}) {
  tracer_.reserve_symbols(static_cast<int>(symbols_of(source).size()));
  for (const GraphVariable& variable : source.variables) {
    variables.push_back(unassigned_variable(variable.spec, {.name = variable.name}));
    tracer_.slot_of(variables.back());
  }
}

std::vector<Tensor> Retracer::own_inputs() {
  std::vector<Tensor> inputs;
  inputs.reserve(source_.inputs.size());
  for (const ValueId value : source_.inputs) inputs.push_back(input(source_.spec(value)));
  return inputs;
}

GraphData Retracer::finish(std::vector<Tensor> outputs) {
  Recording recording = tracer_.finish(std::move(outputs));
  GraphData graph = std::move(recording.graph);
  if (graph.variables.size() != variables.size()) throw_rule_reads_variable(graph.name);
  graph.variables = source_.variables;
  graph.inputs.resize(graph.inputs.size() - recording.captures.size());
  return graph;
}

void throw_rule_reads_variable(const std::string& name) {
  fail(R"(function "{}": a custom rule reads a variable that the function does not; read it )"
       "outside the rule, and capture its value",
       name);
}

}  // namespace reel
