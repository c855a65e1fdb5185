#include "jit/control/branch.h"

#include <array>
#include <unordered_map>

#include "jit/control/examples.h"
#include "jit/control/residuals.h"
#include "jit/trace/replay.h"
#include "jit/transforms/graphs.h"
#include "lib/ir/sizes.h"
#include "lib/ops/rules.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/reductions.h"

namespace reel {
namespace {

size_t side_of(bool outcome) { return outcome ? 0 : 1; }

const GraphData& branch_of(const Operation& operation, bool outcome) {
  return graphs_of(operation.attributes)[side_of(outcome)];
}

Inputs operands_of(const Operation& operation) { return operation.inputs.subspan(1); }

InputMask without_first(const InputMask& mask) { return part_of(mask, 1, mask.size() - 1); }

/// Zeros in place of the values that a branch saves when it is taken.
Tensors unsaved(const SplitBody& body, Inputs operands) {
  std::vector<TensorSpec> specs(body.forward.outputs.size());
  infer_from_graph(body.forward, operands, specs);
  Tensors zeros;
  for (const TensorSpec& spec : std::span(specs).last(body.saved_count())) {
    zeros.push_back(broadcast_zeros(spec));
  }
  return zeros;
}

// Both branches give the values that the first saves, then those that the second saves.
Pullback linearize(const Operation& operation, const InputMask& wanted, Outputs outputs) {
  const Inputs operands = operands_of(operation);
  const std::vector<Lifetime> lifetimes(operands.size(), Lifetime::kept);
  const auto split = [&](bool outcome) {
    return std::make_shared<const SplitBody>(
        std::make_shared<Linearization>(branch_of(operation, outcome), without_first(wanted)),
        outputs.size(), lifetimes);
  };
  const std::array bodies = {split(true), split(false)};
  Tensors saved =
      bind_branch(operation.inputs[0], close_branches([&](bool outcome) {
                    const Tensors own = replay(bodies[side_of(outcome)]->forward, operands);
                    const Tensors others = unsaved(*bodies[side_of(!outcome)], operands);
                    if (outcome) return joined({own, others});
                    return joined({Inputs(own).first(outputs.size()), others,
                                   Inputs(own).subspan(outputs.size())});
                  }));
  std::ranges::move(Outputs(saved).first(outputs.size()), outputs.begin());
  saved.erase(saved.begin(), saved.begin() + std::ssize(outputs));

  return [bodies, saved, inputs = to_vector(operation.inputs)](Inputs cotangents, Outputs results) {
    const Inputs kept = Inputs(inputs).subspan(1);
    InputMask reached(kept.size());
    const auto backward = [&](bool outcome) {
      const SplitBody& body = *bodies[side_of(outcome)];
      const Inputs own = outcome ? Inputs(saved).first(body.saved_count())
                                 : Inputs(saved).last(body.saved_count());
      return marked_derivatives(body.pull_back(kept, own, cotangents), kept, reached);
    };
    Branches branches = until_settled(reached, [&] { return close_branches(backward); });
    move_into(results.subspan(1), spread(bind_branch(inputs[0], std::move(branches)), reached));
  };
}

void push_forward(const Operation& operation, Inputs tangents, Outputs outputs, Outputs results) {
  InputMask moving(outputs.size());
  const auto branch = [&](bool outcome) {
    return replay_forward(branch_of(operation, outcome), operands_of(operation),
                          tangents.subspan(1), moving);
  };
  Branches branches = until_settled(moving, [&] { return close_branches(branch); });
  split_tangents(bind_branch(operation.inputs[0], std::move(branches)), moving, outputs, results);
}

/// One branch for all examples, if any takes it.
Tensors run_side(const Operation& operation, const InputMask& batched, Dim size, bool outcome) {
  const GraphData& graph = branch_of(operation, outcome);
  const Tensor takes = outcome ? operation.inputs[0] : logical_not(operation.inputs[0]);
  Tensors results;
  // The second branch is traced after the first, and takes its specs.
  return bind_branch(any(takes), close_branches([&](bool is_taken) {
                       if (is_taken)
                         return results = replay_where(takes, graph, operands_of(operation),
                                                       batched, size);
                       for (Tensor& result : results) result = or_zeros({}, result);
                       return results;
                     }));
}

void batch(const Operation& operation, const InputMask& batched, Dim size, Outputs outputs) {
  const InputMask varying_operands = without_first(batched);
  if (!batched[0]) {
    InputMask varying(outputs.size());
    const auto branch = [&](bool outcome) {
      return replay_batched(branch_of(operation, outcome), operands_of(operation), varying_operands,
                            size, varying);
    };
    Branches branches = until_settled(varying, [&] { return close_branches(branch); });
    move_into(outputs, bind_branch(operation.inputs[0], std::move(branches)));
  } else if (size == 0 || has_effects(operation.primitive, operation.attributes)) {
    batch_in_turn(operation, batched, size, outputs);
  } else {
    const Tensors if_true = run_side(operation, varying_operands, size, true);
    const Tensors if_false = run_side(operation, varying_operands, size, false);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = select_examples(operation.inputs[0], if_true[i], if_false[i]);
    }
  }
}

}  // namespace

std::string Thrown::message() const {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception";
  }
}

const Primitive kCond = Rules{
    .name = "cond",
    .infer =
        [](const Operation& operation, std::span<TensorSpec> outputs) {
          infer_from_graph(branch_of(operation, true), operands_of(operation), outputs);
        },
    .evaluate =
        [](const Operation& operation, Outputs outputs) {
          const GraphData& taken = branch_of(operation, static_cast<bool>(operation.inputs[0]));
          alias_into(outputs, replay(taken, operands_of(operation)));
        },
    .linearize = linearize,
    .push_forward = push_forward,
    .batch = batch,
    .decides_weakness = true,
};

const Primitive kThrow = Rules{
    .name = "throw",
    .infer = [](const Operation&, std::span<TensorSpec>) {},
    .evaluate =
        [](const Operation& operation, Outputs) {
          std::rethrow_exception(operation.attributes.payload_as<Thrown>().error);
        },
    .can_fail = true,
};

Branches close_branches(FunctionRef<Tensors(bool)> branch) {
  std::array closures = {close_over("then", {}, [&](Inputs) { return branch(true); }),
                         close_over("else", {}, [&](Inputs) { return branch(false); })};
  Branches branches;
  std::unordered_map<uint64_t, size_t> places;
  for (const Closure& closure : closures) {
    for (const Tensor& capture : closure.captures) {
      if (places.emplace(capture.impl().id, places.size()).second) {
        branches.operands.push_back(capture);
      }
    }
  }
  // Each graph takes all operands, whichever it reads.
  for (auto& [graph, captures] : closures) {
    std::vector<ValueId> inputs(places.size(), -1);
    for (size_t i = 0; i < captures.size(); ++i) {
      inputs[places.at(captures[i].impl().id)] = graph.inputs[i];
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] < 0) inputs[i] = graph.add_value(branches.operands[i].spec());
    }
    graph.inputs = std::move(inputs);
    branches.graphs.push_back(std::move(graph));
  }
  return branches;
}

Tensors bind_branch(const Tensor& condition, Branches branches) {
  Tensors outputs(branches.graphs[0].outputs.size());
  bind({kCond,
        joined({{&condition, 1}, branches.operands}),
        {.payload = std::make_shared<GraphPayload>(std::move(branches.graphs))}},
       outputs);
  return outputs;
}

void throw_when_run(std::exception_ptr error) {
  bind({kThrow, {}, {.payload = std::make_shared<Thrown>(std::move(error))}}, {});
}

}  // namespace reel
