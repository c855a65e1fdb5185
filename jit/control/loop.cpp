#include "jit/control/loop.h"

#include "jit/trace/replay.h"
#include "lib/ir/sizes.h"
#include "lib/ops/rules.h"

namespace reel {
namespace {

void infer_loop(const Operation& operation, std::span<TensorSpec> outputs) {
  const LoopForm form(operation.attributes);
  const GraphData& body = body_of(operation);
  SizeBinding sizes;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const TensorSpec& given = operation.inputs[i].spec();
    const bool is_sequence = i >= form.state_count && i < form.state_count + form.sequence_count;
    sizes.match(body.spec(body.inputs[i]).shape,
                is_sequence ? slice_spec(given).shape : given.shape);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i < form.state_count) {
      outputs[i] = operation.inputs[i].spec();
    } else {
      outputs[i] = sizes(body.spec(body.outputs[i]));
      outputs[i].shape = prepend(operation.attributes.dims[0], outputs[i].shape);
    }
  }
}

void evaluate_loop(const Operation& operation, Outputs outputs) {
  const LoopForm form(operation.attributes);
  const std::optional<Dim>& length = form.trips.length;
  Tensors inputs = to_vector(operation.inputs);
  std::vector<Tensors> slices(form.results(outputs).size(), Tensors(length.value_or(0)));
  for (int64_t trip = 0; length ? trip < *length : static_cast<bool>(inputs[0]); ++trip) {
    const int64_t position = form.trips.reverse ? int64_t{length.value_or(0)} - 1 - trip : trip;
    std::ranges::transform(form.sequences(operation.inputs),
                           form.sequences(Outputs(inputs)).begin(),
                           [&](const Tensor& sequence) { return slice_of(sequence, position); });
    const Tensors made = replay(body_of(operation), inputs);
    std::ranges::copy(form.state(Inputs(made)), inputs.begin());
    for (size_t i = 0; i < slices.size(); ++i) slices[i][position] = made[form.state_count + i];
  }

  alias_into(outputs, form.state(Inputs(inputs)));
  std::vector<TensorSpec> specs(outputs.size());
  infer_loop(operation, specs);
  for (size_t i = form.state_count; i < outputs.size(); ++i) {
    const Tensors& parts = slices[i - form.state_count];
    outputs[i] = parts.empty() ? allocate(specs[i]) : sequence_of(parts);
  }
}

Rules loop_rules(std::string_view name, decltype(Rules::linearize) linearize) {
  return {.name = name,
          .infer = infer_loop,
          .evaluate = evaluate_loop,
          .linearize = linearize,
          .push_forward = push_loop_forward,
          .batch = batch_loop,
          .decides_weakness = true};
}

}  // namespace

const Primitive kScan = loop_rules("scan", linearize_scan);
const Primitive kWhile = loop_rules("while", linearize_while);

LoopForm::LoopForm(const Attributes& attributes)
    : state_count(attributes.ints[0]),
      sequence_count(attributes.ints[1]),
      trips{.reverse = attributes.ints[2] != 0, .side_by_side = attributes.ints.size() > 3} {
  if (!attributes.dims.empty()) trips.length = attributes.dims[0];
}

Closure close_loop(Inputs state, Inputs sequences, LoopBody body) {
  std::vector<TensorSpec> parameters;
  for (const Tensor& value : state) parameters.push_back(value.spec());
  for (const Tensor& sequence : sequences) parameters.push_back(slice_spec(sequence.spec()));
  return close_over("body", parameters, [&](Inputs inputs) {
    return body(inputs.first(state.size()), inputs.subspan(state.size()));
  });
}

Tensors bind_loop(const Trips& trips, Inputs state, Inputs sequences, Closure body) {
  Tensors outputs(body.graph.outputs.size());
  Attributes attributes{.ints = {std::ssize(state), std::ssize(sequences), int64_t{trips.reverse}},
                        .dims = trips.length ? Shape{*trips.length} : Shape{},
                        .payload = carrying(std::move(body.graph))};
  if (trips.side_by_side) attributes.ints.push_back(1);
  bind({trips.length ? kScan : kWhile, joined({state, sequences, body.captures}), attributes},
       outputs);
  return outputs;
}

}  // namespace reel
