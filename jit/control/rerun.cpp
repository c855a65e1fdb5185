#include "jit/control/rerun.h"

#include "autograd/stand_ins.h"
#include "autograd/tape.h"
#include "jit/control/branch.h"
#include "jit/control/examples.h"
#include "jit/trace/replay.h"
#include "jit/transforms/graphs.h"
#include "lib/core/fail.h"
#include "lib/ir/sizes.h"

namespace reel {
namespace {

/// The body's inputs, where its own size is `size`.
Tensors inputs_at(Dim size, Inputs inputs) {
  return joined({Tensors{witness_of(size)}, inputs.subspan(1)});
}

Pullback linearize(const Operation& operation, const InputMask& wanted, Outputs outputs) {
  bind(operation, outputs);
  return [attributes = operation.attributes, wanted, kept = to_vector(operation.inputs)](
             Inputs cotangents, Outputs results) {
    const auto again = [&](Dim size, Inputs inputs) {
      return replay(graphs_of(attributes)[0], inputs_at(size, inputs));
    };
    move_into(results, pull_back_with_size(kept[0], again, kept, wanted, cotangents));
  };
}

void push_forward(const Operation& operation, Inputs tangents, Outputs outputs, Outputs results) {
  InputMask moving(outputs.size());
  const Tensors both = run_with_size(operation.inputs[0], [&](Dim size) {
    return replay_forward(body_of(operation), inputs_at(size, operation.inputs), tangents, moving);
  });
  split_tangents(both, moving, outputs, results);
}

void batch(const Operation& operation, const InputMask& batched, Dim examples, Outputs outputs) {
  if (batched[0]) {
    batch_in_turn(operation, batched, examples, outputs);
    return;
  }
  InputMask varying(outputs.size());
  move_into(outputs, run_with_size(operation.inputs[0], [&](Dim size) {
              return replay_batched(body_of(operation), inputs_at(size, operation.inputs), batched,
                                    examples, varying);
            }));
}

/// Returns false if something reads the result of an effect.
bool remove_effects(GraphData& graph) {
  std::vector<bool> is_missing(graph.values.size());
  const auto misses = [&](ValueId value) -> bool { return is_missing[value]; };
  for (Node& node : graph.nodes) {
    if (node.primitive->has_effects) {
      std::fill_n(is_missing.begin() + node.output, node.output_count, true);
    } else if (has_effects(*node.primitive, node.attributes)) {
      std::vector<GraphData> bodies = node.attributes.payload_as<GraphPayload>().graphs;
      if (!std::ranges::all_of(bodies, remove_effects)) return false;
      node.attributes.payload = std::make_shared<GraphPayload>(std::move(bodies));
    }
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.primitive->has_effects; });
  remove_dead_nodes(graph);
  return std::ranges::none_of(graph.outputs, misses) &&
         std::ranges::none_of(graph.nodes, [&](const Node& node) {
           return std::ranges::any_of(node.inputs, misses);
         });
}

}  // namespace

const Primitive kWithSize = Rules{
    .name = "with_size",
    .infer =
        [](const Operation& operation, std::span<TensorSpec> outputs) {
          infer_from_graph(body_of(operation), inputs_at(0, operation.inputs), outputs);
        },
    .evaluate =
        [](const Operation& operation, Outputs outputs) {
          const auto size = operation.inputs[0].item<int64_t>();
          alias_into(outputs, replay(body_of(operation), inputs_at(size, operation.inputs)));
        },
    .linearize = linearize,
    .push_forward = push_forward,
    .batch = batch,
    .decides_weakness = true,
};

Tensors run_with_size(const Tensor& count, FunctionRef<Tensors(Dim)> body) {
  const TensorSpec witness({dynamic, 0}, bool_);
  Closure closure =
      close_over("sized", {&witness, 1}, [&](Inputs inputs) { return body(inputs[0].size(0)); });
  Tensors outputs(closure.graph.outputs.size());
  bind({kWithSize,
        joined({{&count, 1}, closure.captures}),
        {.payload = carrying(std::move(closure.graph))}},
       outputs);
  return outputs;
}

std::optional<GraphData> repeatable(std::string_view operation, const GraphData& graph) {
  GraphData quiet = graph;
  if (remove_effects(quiet)) return quiet;
  throw_when_run(std::make_exception_ptr(Error(text(
      "{}: its gradient runs the body again, so the body may use only the results of callbacks "
      "that are pure; say {{.pure = true}}, or use scan(), which saves its values",
      operation))));
  return std::nullopt;
}

Tensors pull_back_through(FunctionRef<Tensors(Inputs)> forward, Inputs inputs,
                          const InputMask& wanted, Inputs cotangents) {
  Tape tape(/*watches_variables=*/false);
  Tensors own = to_vector(inputs);
  std::vector<Leaf> sources;
  for (size_t i = 0; i < own.size(); ++i) {
    if (!wanted[i]) continue;
    // Two inputs may be one tensor, and each needs a cotangent of its own.
    own[i] = renamed(own[i]);
    tape.watch(sources.emplace_back(Leaf{.tensor = own[i]}).tensor);
  }
  tape.enter();
  const Tensors targets = forward(own);
  return spread(tape.pull_back(targets, cotangents, sources, /*keep_entries=*/false), wanted);
}

Tensors pull_back_with_size(const Tensor& count, FunctionRef<Tensors(Dim, Inputs)> forward,
                            Inputs inputs, const InputMask& wanted, Inputs cotangents) {
  InputMask reached(inputs.size());
  const Tensors found = run_with_size(count, [&](Dim size) {
    const auto at_size = [&](Inputs own) { return forward(size, own); };
    return marked_derivatives(pull_back_through(at_size, inputs, wanted, cotangents), inputs,
                              reached);
  });
  return spread(found, reached);
}

}  // namespace reel
