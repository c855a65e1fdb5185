#include <algorithm>
#include <cstring>
#include <map>

#include "jit/passes/passes.h"
#include "jit/passes/rewriting.h"
#include "jit/trace/tracer.h"
#include "jit/transforms/custom_rules.h"
#include "jit/transforms/recompute.h"
#include "lib/ir/backend.h"

namespace reel {
namespace {

/// Stands above a tracer while a graph is replayed, and passes on what is left of each operation.
class Simplifier final : public Interpreter {
 public:
  Simplifier() : Interpreter(Role::transform) { enter(); }

  void apply(const Operation& given, Outputs outputs) override {
    std::vector<Tensor> inputs;
    for (const Tensor& input : given.inputs) inputs.push_back(canonical(input));
    const Operation operation{given.primitive, inputs, given.attributes};
    // Differentiation is over, so the operations that only steer it have done their work.
    if (operation.primitive.is(kCustomRule)) {
      std::ranges::copy(operation.inputs.first(outputs.size()), outputs.begin());
      return;
    }
    if (operation.primitive.is(kRecompute)) {
      const StackScope again(this);
      const GraphData& segment = operation.attributes.payload_as<Segment>().graph;
      std::ranges::move(replay(segment, inputs), outputs.begin());
      return;
    }
    if (outputs.size() == 1 && !operation.primitive.has_effects) {
      outputs[0] = rewrite(operation);
      if (outputs[0].defined()) return;
    }
    record_once(operation, outputs);
  }

 private:
  struct Recorded {
    Definition definition;
    std::vector<Tensor> outputs;
  };

  /// Equal scalar constants are one tensor, so that expressions in them compare equal.
  Tensor canonical(const Tensor& x) {
    if (!is_concrete(x) || x.rank() != 0) return x;
    uint64_t bits = 0;
    std::memcpy(&bits, x.impl().data, size_of(x.dtype()));
    return scalars_.try_emplace({x.dtype(), bits}, x).first->second;
  }

  Tensor rewrite(const Operation& operation) {
    TensorSpec spec;
    infer_outputs(operation, {&spec, 1});
    if (Tensor folded = fold(operation, spec); folded.defined()) return folded;
    const StackScope again(this);
    Tensor result = reduce_strength(operation, spec, definitions_);
    return result.defined() ? result : decompose(operation, spec, definitions_);
  }

  static Tensor fold(const Operation& operation, const TensorSpec& spec) {
    if (spec.rank() != 0 || operation.inputs.empty() ||
        !std::ranges::all_of(operation.inputs, is_concrete)) {
      return {};
    }
    try {
      const StackScope unseen(nullptr);
      return bind(operation);
    } catch (const Error&) {
      return {};  // The error belongs to each call, in its turn.
    }
  }

  void record_once(const Operation& operation, Outputs outputs) {
    const auto id = [](const Tensor& x) { return x.impl().id; };
    uint64_t hash = operation.primitive.index;
    const auto mix = [&](uint64_t word) { hash = (hash ^ word) * 0x9e3779b97f4a7c15; };
    for (const Tensor& input : operation.inputs) mix(id(input));
    for (const Dim dim : operation.attributes.dims) mix(dim.bits());

    std::vector<Recorded>& candidates = recorded_[hash];
    for (const auto& [earlier, results] : candidates) {
      if (earlier.primitive->is(operation.primitive) &&
          earlier.attributes == operation.attributes &&
          std::ranges::equal(earlier.inputs, operation.inputs, {}, id, id)) {
        std::ranges::copy(results, outputs.begin());
        return;
      }
    }
    bind(operation, outputs);
    if (operation.primitive.has_effects) return;
    const Definition definition{&operation.primitive,
                                {operation.inputs.begin(), operation.inputs.end()},
                                operation.attributes};
    if (outputs.size() == 1) definitions_.add(outputs[0], definition);
    candidates.push_back({definition, {outputs.begin(), outputs.end()}});
  }

  Definitions definitions_;
  std::map<std::pair<DType, uint64_t>, Tensor> scalars_;
  std::unordered_map<uint64_t, std::vector<Recorded>> recorded_;
};

}  // namespace

GraphData simplify(const GraphData& graph) {
  Retracer retracer(graph);
  const std::vector<Tensor> inputs = retracer.own_inputs();
  Simplifier simplifier;
  std::vector<Tensor> outputs = replay(fold_transposes(graph), inputs);
  simplifier.leave();

  GraphData result = retracer.finish(std::move(outputs));
  result.updates = graph.updates;
  remove_dead_nodes(result);
  return result;
}

}  // namespace reel
