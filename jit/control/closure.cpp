#include "jit/control/closure.h"

#include "autograd/batching.h"
#include "autograd/forward.h"
#include "jit/trace/replay.h"
#include "lib/ops/rules.h"

namespace reel {

Closure close_over(std::string name, std::span<const TensorSpec> parameters,
                   FunctionRef<Tensors(Inputs)> body) {
  Tracer tracer(std::move(name), {.is_carried = true});
  Tensors inputs;
  for (const TensorSpec& spec : parameters) inputs.push_back(tracer.input(spec));
  Recording recording = tracer.finish(body(inputs));
  if (!recording.variables.empty()) throw_rule_reads_variable(recording.graph.name);
  remove_dead_nodes(recording.graph);
  return {std::move(recording.graph), std::move(recording.captures)};
}

Tensors replay_forward(const GraphData& graph, Inputs inputs, Inputs tangents, InputMask& marks) {
  ForwardMode forward;
  Tensors duals;
  for (size_t i = 0; i < inputs.size(); ++i) duals.push_back(forward.dual(inputs[i], tangents[i]));
  duals = replay(graph, duals);
  forward.leave();

  Tensors outputs, found;
  for (const Tensor& dual : duals) {
    outputs.push_back(forward.primal_of(dual));
    found.push_back(forward.tangent_of(dual));
  }
  return joined({outputs, marked_derivatives(found, outputs, marks)});
}

Tensors replay_batched(const GraphData& graph, Inputs inputs, const InputMask& batched, Dim size,
                       InputMask& marks) {
  Batching batch(size);
  Tensors values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    values.push_back(batched[i] ? batch.one_of(inputs[i]) : inputs[i]);
  }
  values = replay(graph, values);
  batch.leave();
  for (size_t i = 0; i < values.size(); ++i) {
    marks[i] = marks[i] || batch.unwrapped(values[i]).rank() > values[i].rank();
    if (marks[i]) values[i] = batch.all_of(values[i]);
  }
  return values;
}

void split_tangents(Inputs both, const InputMask& marks, Outputs outputs, Outputs tangents) {
  std::ranges::copy(both.first(outputs.size()), outputs.begin());
  move_into(tangents, spread(both.subspan(outputs.size()), marks));
}

InputMask part_of(const InputMask& marks, size_t first, size_t count) {
  InputMask part(marks.begin() + first, marks.begin() + first + count);
  return part;
}

Tensors selected(Inputs tensors, const InputMask& marks) {
  Tensors result;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (marks[i]) result.push_back(tensors[i]);
  }
  return result;
}

Tensors spread(Inputs tensors, const InputMask& marks) {
  Tensors result;
  auto next = tensors.begin();
  for (const bool marked : marks) result.push_back(marked ? *next++ : Tensor());
  return result;
}

Tensor or_zeros(const Tensor& derivative, const Tensor& like) {
  return derivative.defined() ? derivative : broadcast_zeros(like.spec());
}

Tensors marked_derivatives(Inputs derivatives, Inputs values, InputMask& marks) {
  Tensors result;
  for (size_t i = 0; i < derivatives.size(); ++i) {
    marks[i] = marks[i] || derivatives[i].defined();
    if (marks[i]) result.push_back(or_zeros(derivatives[i], values[i]));
  }
  return result;
}

Tensors joined(std::initializer_list<Inputs> parts) {
  Tensors result;
  for (const Inputs part : parts) result.insert(result.end(), part.begin(), part.end());
  return result;
}

}  // namespace reel
