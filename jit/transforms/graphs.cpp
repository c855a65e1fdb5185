#include "jit/transforms/graphs.h"

#include <algorithm>

#include "autograd/batching.h"
#include "autograd/forward.h"
#include "autograd/stand_ins.h"
#include "jit/trace/replay.h"
#include "lib/core/variable_state.h"
#include "lib/ir/sizes.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"

namespace reel {
namespace {

std::vector<size_t> assigned_slots(const GraphData& graph, const InputMask& marked) {
  std::vector<bool> assigned(graph.variables.size());
  for (const Node& node : graph.nodes) {
    if (node.is(kAssign)) assigned[node.variables[0]] = true;
  }
  std::vector<size_t> slots;
  for (size_t slot = 0; slot < assigned.size(); ++slot) {
    if (assigned[slot] && marked[slot]) slots.push_back(slot);
  }
  return slots;
}

}  // namespace

GraphData batched_graph(const GraphData& graph, const InputMask& batched, Dim size) {
  Retracer retracer(graph);
  Batching batch(size);
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    TensorSpec spec = graph.spec(graph.inputs[i]);
    if (batched[i]) spec.shape = prepend(size, spec.shape);
    const Tensor input = retracer.input(spec);
    inputs.push_back(batched[i] ? batch.one_of(input) : input);
  }
  std::vector<Tensor> outputs = replay(graph, inputs, retracer.variables);
  batch.leave();
  for (Tensor& output : outputs) output = batch.unwrapped(output);
  return retracer.finish(std::move(outputs));
}

GraphData forward_graph(const GraphData& graph, const InputMask& has_tangent) {
  Retracer retracer(graph);
  std::vector<Tensor> inputs = retracer.own_inputs();
  ForwardMode forward;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!has_tangent[i]) continue;
    inputs[i] = forward.dual(
        inputs[i],
        retracer.input(TensorSpec(inputs[i].shape(), inputs[i].dtype(), inputs[i].device())));
  }
  const std::vector<Tensor> duals = replay(graph, inputs, retracer.variables);
  forward.leave();
  std::vector<Tensor> outputs;
  outputs.reserve(2 * duals.size());
  for (const Tensor& dual : duals) outputs.push_back(forward.primal_of(dual));
  for (const Tensor& dual : duals) {
    const Tensor tangent = forward.tangent_of(dual);
    outputs.push_back(tangent.defined() ? tangent : broadcast_zeros(dual.spec()));
  }
  return retracer.finish(std::move(outputs));
}

GraphData with_variables_as_values(const GraphData& graph, const InputMask& marked,
                                   std::span<const Variable> variables) {
  Retracer retracer(graph);
  const std::vector<Tensor> inputs = retracer.own_inputs();
  StandIns stand_ins;
  std::vector<Variable> slots;
  slots.reserve(variables.size());
  for (size_t slot = 0; slot < variables.size(); ++slot) {
    slots.push_back(marked[slot]
                        ? stand_ins.add(variables[slot], retracer.input(variables[slot].spec()))
                        : retracer.variables[slot]);
  }
  std::vector<Tensor> outputs = replay(graph, inputs, slots);
  stand_ins.leave();
  for (const size_t slot : assigned_slots(graph, marked)) {
    outputs.push_back(stand_ins.assigned(std::count(marked.begin(), marked.begin() + slot, true)));
  }
  return retracer.finish(std::move(outputs));
}

void call_with_values(const GraphData& graph, const InputMask& marked, Inputs inputs,
                      std::span<const Variable> variables, Outputs outputs,
                      detail::FunctionRef<void(Inputs, Outputs)> call) {
  std::vector<Tensor> values(inputs.begin(), inputs.end());
  for (size_t slot = 0; slot < variables.size(); ++slot) {
    if (!marked[slot]) continue;
    // One that the graph itself makes has no value yet, and is assigned before it is read.
    const Variable& variable = variables[slot];
    values.push_back(graph.variables[slot].local ? broadcast_zeros(variable.spec())
                                                 : variable.value());
  }
  const std::vector<size_t> assigned = assigned_slots(graph, marked);
  std::vector<Tensor> results(outputs.size() + assigned.size());
  call(values, results);
  std::ranges::move(Outputs(results).first(outputs.size()), outputs.begin());
  for (size_t i = 0; i < assigned.size(); ++i)
    variables[assigned[i]].assign(results[outputs.size() + i]);
}

void push_through(const Primitive& primitive, const Attributes& attributes, Inputs primals,
                  Inputs tangents, Outputs outputs, Outputs results) {
  std::vector<Tensor> inputs(primals.begin(), primals.end()), both(2 * outputs.size());
  std::ranges::copy_if(tangents, std::back_inserter(inputs), &Tensor::defined);
  bind({primitive, inputs, attributes}, both);
  std::ranges::move(Outputs(both).first(outputs.size()), outputs.begin());
  std::ranges::move(Outputs(both).last(outputs.size()), results.begin());
}

void infer_from_graph(const GraphData& graph, Inputs inputs, std::span<TensorSpec> outputs) {
  const SizeBinding sizes(graph, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = sizes(graph.spec(graph.outputs[i]));
}

InputMask mask_of_defined(Inputs tensors) {
  InputMask mask;
  for (const Tensor& tensor : tensors) mask.push_back(tensor.defined());
  return mask;
}

bool draws(const GraphData& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.primitive->varies_by_example ||
           (node.attributes.payload && node.attributes.payload->draws());
  });
}

}  // namespace reel
