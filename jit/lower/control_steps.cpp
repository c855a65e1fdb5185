// The steps of branches and loops. Each body is lowered by itself, into a procedure.
#include "jit/control/loop.h"
#include "jit/lower/in_place.h"
#include "jit/lower/lowering.h"
#include "lib/core/symbolic.h"

namespace reel {

size_t Lowering::add_body(const Node& node, size_t number) {
  GraphData body = graphs_of(node.attributes)[number];
  body.updates = updates_of_bodies(node);
  Target target = target_;
  if (node.is(kScan) && LoopForm(node.attributes).trips.side_by_side) target.threads = 1;
  // A body is given a variable's memory only if it cannot leave that half-written.
  return add(std::move(body), target, plan_, /*updates_variables=*/false);
}

Argument Lowering::arena_for(size_t procedure, Dim count) {
  return {add_buffer({.bytes = count * plan_.procedures[procedure].arena_bytes})};
}

void Lowering::append_arguments(const Node& node, size_t first_input, Step& step) {
  for (size_t i = first_input; i < node.inputs.size(); ++i) {
    step.buffers.push_back(start_of(node.inputs[i]));
  }
  for (int32_t i = 0; i < node.output_count; ++i) step.buffers.push_back(start_of(node.output + i));
}

Step Lowering::branch_step(const Node& node) {
  const Branch branch{add_body(node, 0), add_body(node, 1)};
  Step step{branch,
            {start_of(node.inputs[0]), arena_for(branch.if_true), arena_for(branch.if_false)}};
  append_arguments(node, 1, step);
  return step;
}

Step Lowering::sized_step(const Node& node) {
  const GraphData& body = graphs_of(node.attributes)[0];
  const int symbol = symbol_number(body.spec(body.inputs[0]).shape[0]).value();
  Step step{SizedCall{add_body(node, 0), symbol}, {start_of(node.inputs[0]), {add_buffer({})}}};
  // The witness has no elements, so any memory serves for it.
  append_arguments(node, 0, step);
  return step;
}

void Lowering::add_loop(const Node& node) {
  const LoopForm form(node.attributes);
  const GraphData& graph = roots_.graph;
  const auto state_count = static_cast<int32_t>(form.state_count);
  Loop loop{add_body(node, 0), form.trips.length, form.trips.reverse,
            Shape(node.inputs.size() + node.output_count, 0), form.trips.side_by_side};
  const Argument steering = loop.length ? Argument{add_buffer({})} : start_of(node.output);
  Step step{{},
            {steering, arena_for(loop.body, loop.side_by_side ? loop.length.value_or(1) : Dim(1))}};
  for (int32_t i = 0; i < state_count; ++i) {
    const Argument start = start_of(node.inputs[i]), state = start_of(node.output + i);
    if (start.buffer != state.buffer) {
      steps_.push_back({Transfer{bytes_of(node.output + i)}, {start, state}});
    }
    step.buffers.push_back(state);
  }
  append_arguments(node, form.state_count, step);

  const auto stride_of = [&](ValueId sequence) {
    return roots_.view_of(sequence).layout.strides[0] * size_of(graph.spec(sequence).dtype);
  };
  for (size_t i = form.state_count; i < form.state_count + form.sequence_count; ++i) {
    loop.strides[i] = stride_of(node.inputs[i]);
  }
  for (int32_t i = state_count; i < node.output_count; ++i) {
    loop.strides[node.inputs.size() + i] = stride_of(node.output + i);
  }
  step.work = std::move(loop);
  steps_.push_back(std::move(step));
}

}  // namespace reel
