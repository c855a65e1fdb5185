#include "jit/transforms/recompute.h"

#include "jit/control/closure.h"
#include "jit/control/rerun.h"
#include "jit/control/structure.h"
#include "jit/control/variable_flow.h"
#include "jit/trace/paths.h"
#include "jit/trace/replay.h"
#include "jit/transforms/graphs.h"
#include "lib/ops/rules.h"
#include "reel/transforms.h"

namespace reel {
namespace {

Pullback linearize(const Operation& operation, const InputMask& wanted, Outputs outputs) {
  bind(operation, outputs);
  return [attributes = operation.attributes, wanted, kept = to_vector(operation.inputs)](
             Inputs cotangents, Outputs results) {
    const std::optional<GraphData> graph = repeatable("recompute", graphs_of(attributes)[0]);
    if (!graph) return;
    Tensors inputs;
    inputs.reserve(kept.size());
    for (const Tensor& input : kept) inputs.push_back(bind(kBarrier, input));
    const auto again = [&](Inputs given) { return replay(*graph, given); };
    move_into(results, pull_back_through(again, inputs, wanted, cotangents));
  };
}

void push_forward(const Operation& operation, Inputs tangents, Outputs outputs, Outputs results) {
  InputMask moving(outputs.size());
  const Tensors both = bind_recomputed(
      [&] { return replay_forward(body_of(operation), operation.inputs, tangents, moving); });
  split_tangents(both, moving, outputs, results);
}

void batch(const Operation& operation, const InputMask& batched, Dim size, Outputs outputs) {
  InputMask varying(outputs.size());
  move_into(outputs, bind_recomputed([&] {
              return replay_batched(body_of(operation), operation.inputs, batched, size, varying);
            }));
}

}  // namespace

Tensors bind_recomputed(FunctionRef<Tensors()> body) {
  Closure closure = close_over("recompute", {}, [&](Inputs) { return body(); });
  Tensors outputs(closure.graph.outputs.size());
  bind({kRecompute, closure.captures, {.payload = carrying(std::move(closure.graph))}}, outputs);
  return outputs;
}

const Primitive kRecompute = Rules{
    .name = "recompute",
    .infer =
        [](const Operation& operation, std::span<TensorSpec> outputs) {
          infer_from_graph(body_of(operation), operation.inputs, outputs);
        },
    .evaluate =
        [](const Operation& operation, Outputs outputs) {
          alias_into(outputs, replay(body_of(operation), operation.inputs));
        },
    .linearize = linearize,
    .push_forward = push_forward,
    .batch = batch,
    .decides_weakness = true,
};

const Primitive kBarrier = Rules{
    .name = "barrier",
    .infer = [](const Operation& operation,
                std::span<TensorSpec> outputs) { outputs[0] = operation.inputs[0].spec(); },
    .view = [](const Attributes&, const Shape&, Layout&) { return true; },
    .vjp = [](const Backward& backward) { return backward.cotangents[0]; },
    .keeps = {kKeepsNothing},
    .jvp = linear_jvp,
    .batch = batch_along_axes,
};

// Variables become inputs and outputs of the segment, and their assignments stay outside it. So a
// second run sees the first one's values, those of the random generator too, and changes nothing.
void detail::run_recomputed(Body body) {
  if (top_interpreter == nullptr) {
    body();
    return;
  }
  std::optional<TreeRef> result;
  // A path's result is gone once the next has run, so each leaves its values behind.
  const TracedBody traced = trace_paths("recompute", [&](Tracer&) -> TracedResult {
    const auto values = std::make_shared<Tensors>(leaf_values(result.emplace(body())));
    return {values, *values};
  });
  pass_on_sources(traced.recording);
  VariableFlow flow(traced.recording);
  const Tensors written = flow.read();
  replace_leaves(
      result.value(),
      flow.write_back(bind_recomputed([&] { return flow.run(written, traced.recording, {}); })));
}

}  // namespace reel
