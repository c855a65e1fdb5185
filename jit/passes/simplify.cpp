#include <algorithm>
#include <cstring>
#include <map>

#include "autograd/stand_ins.h"
#include "jit/control/branch.h"
#include "jit/control/loop.h"
#include "jit/control/rerun.h"
#include "jit/control/variable_flow.h"
#include "jit/passes/loop_sums.h"
#include "jit/passes/passes.h"
#include "jit/passes/products.h"
#include "jit/passes/rewriting.h"
#include "jit/trace/replay.h"
#include "jit/transforms/custom_rules.h"
#include "jit/transforms/recompute.h"
#include "lib/core/shapes.h"
#include "lib/ir/backend.h"
#include "lib/ir/sizes.h"

namespace reel {
namespace {

/// Stands for any greater number of trips, and for one that is known only at run time.
constexpr int64_t kManyTrips = 1024;

/// Stands above a tracer while a graph is replayed, and passes on what is left of each operation.
/// The body of a branch or a loop has a simplifier and a tracer of its own.
class Simplifier final : public Interpreter {
 public:
  static GraphData simplified(const GraphData& graph, const Rule* rule) {
    Retracer retracer(graph);
    const Tensors inputs = retracer.own_inputs();
    GraphData result = retracer.finish(Simplifier(nullptr, rule, std::nullopt).run(graph, inputs));
    result.updates = graph.updates;
    prune(result, Sizes::keep);
    return result;
  }

  void apply(const Operation& given, Outputs outputs) override {
    if (can_hoist(given)) {
      const StackScope outside(outer_);
      bind(given, outputs);
      return;
    }
    Tensors inputs;
    for (const Tensor& input : given.inputs) inputs.push_back(canonical(input));
    const Operation operation{given.primitive, inputs, given.attributes};
    const Primitive& primitive = operation.primitive;
    // Differentiation is over, so the operations that only steer it have done their work.
    if (primitive.is(kCustomRule) || primitive.is(kGraft) || primitive.is(kFurthest)) {
      std::ranges::copy(operation.inputs.first(outputs.size()), outputs.begin());
      return;
    }
    if (!graphs_of(operation.attributes).empty()) {
      move_into(outputs, simplify_region(operation));
      return;
    }
    // What follows a requirement may be safe only where that holds.
    const Shape& dims = operation.attributes.dims;
    if (primitive.is(kRequire) && dims[0] != dims[1]) hoists_ = false;
    if (outputs.size() == 1 && (primitive.evaluate == nullptr || !primitive.can_fail)) {
      outputs[0] = rewrite(operation);
      if (outputs[0].defined()) return;
    }
    if (is_product(primitive)) {
      for (Tensor& input : inputs) input = viewed_here(input);
    }
    record_once(operation, outputs);
  }

 private:
  struct Recorded {
    Definition definition;
    std::vector<Tensor> outputs;
  };

  /// With `trips`, it is a loop's, and what is the same in each trip goes to `outer`.
  Simplifier(Simplifier* outer, const Rule* rule, std::optional<int64_t> trips)
      : Interpreter(Role::transform),
        outer_(outer),
        rule_(rule),
        tracer_(current_tracer()->serial),
        trips_(trips.value_or(1)),
        hoists_(trips.has_value()) {
    enter();
  }

  Tensors run(const GraphData& graph, Inputs inputs) && {
    Tensors outputs = replay(rule_ == nullptr ? fold_transposes(graph) : graph, inputs);
    for (Tensor& output : outputs) output = canonical(output);
    leave();
    return outputs;
  }

  Tensors run_body(const GraphData& graph, Inputs inputs, std::optional<int64_t> trips = {}) {
    return Simplifier(this, rule_, trips).run(graph, inputs);
  }

  bool is_own(const Tensor& x) const {
    return !is_concrete(x) && stand_in(x).interpreter == tracer_;
  }

  /// A broadcast stays inside, where it takes no memory, and scalar constants are folded there.
  bool can_hoist(const Operation& operation) const {
    const auto& [primitive, inputs, attributes] = operation;
    const auto is_number = [](const Tensor& x) { return is_concrete(x) && x.rank() == 0; };
    return hoists_ && std::ranges::none_of(inputs, [&](const Tensor& x) { return is_own(x); }) &&
           !std::ranges::all_of(inputs, is_number) && !primitive.is(kBroadcast) &&
           !primitive.can_fail && !primitive.has_effects && graphs_of(attributes).empty();
  }

  int64_t repeats_of(const Tensor& x) const {
    int64_t repeats = 1;
    for (const Simplifier* level = this; level->hoists_ && !level->is_own(x);
         level = level->outer_) {
      repeats = std::min(repeats * level->trips_, kManyTrips);
    }
    return repeats;
  }

  Tensors inlined(const GraphData& graph, Inputs inputs) {
    const StackScope again(this);
    return replay(graph, inputs);
  }

  Tensors simplify_region(const Operation& operation) {
    if (operation.primitive.is(kRecompute)) return inlined(body_of(operation), operation.inputs);
    if (operation.primitive.is(kScan) || operation.primitive.is(kWhile)) {
      return simplify_loop(operation);
    }
    const Tensor& steering = operation.inputs[0];
    const Inputs operands = operation.inputs.subspan(1);
    if (operation.primitive.is(kWithSize)) {
      return run_with_size(steering, [&](Dim size) {
        return run_body(body_of(operation), joined({Tensors{witness_of(size)}, operands}));
      });
    }
    const auto branch = [&](bool outcome) -> const GraphData& {
      return graphs_of(operation.attributes)[outcome ? 0 : 1];
    };
    if (is_concrete(steering)) return inlined(branch(static_cast<bool>(steering)), operands);
    return bind_branch(steering, close_branches([&](bool outcome) {
                         return run_body(branch(outcome), operands);
                       }));
  }

  /// A part of the state that no trip changes is read from outside, and so drops out of the loop.
  Tensors simplify_loop(const Operation& operation) {
    const LoopForm form(operation.attributes);
    const GraphData& body = body_of(operation);
    const auto with_constant_state = [&](Tensors values) {
      for (size_t i = 0; i < form.state_count; ++i) {
        if (body.outputs[i] == body.inputs[i]) values[i] = operation.inputs[i];
      }
      return values;
    };
    const Dim length = form.trips.length.value_or(kManyTrips);
    const int64_t trips = length.is_symbolic() ? kManyTrips : std::min<int64_t>(length, kManyTrips);
    Tensors state = to_vector(form.state(operation.inputs));
    const Inputs sequences = form.sequences(operation.inputs);
    Closure closure = close_loop(state, sequences, [&](Inputs current, Inputs slices) {
      const Tensors inputs = joined({current, slices, form.operands(operation.inputs)});
      return run_body(body, with_constant_state(inputs), trips);
    });
    if (rule_ != nullptr || !form.trips.length) {
      return with_constant_state(bind_loop(form.trips, state, sequences, std::move(closure)));
    }
    const LoopSums sums(closure, state, sequences);
    const Tensors outputs = bind_loop(form.trips, state, sequences, closure);
    const StackScope again(this);
    return with_constant_state(sums.finish(outputs, length));
  }

  /// What made `x` in a graph around this one, or null.
  const Definition* outer_definition(const Tensor& x) const {
    for (const Simplifier* level = outer_; level != nullptr; level = level->outer_) {
      if (const Definition* found = level->definitions_.find(x)) return found;
    }
    return nullptr;
  }

  /// A body is given contiguous operands, so a view from outside would be copied for it. A product
  /// reads any view, which is therefore made again here.
  Tensor viewed_here(const Tensor& x) {
    const Definition* view = outer_definition(x);
    if (view == nullptr || view->primitive->view == nullptr || view->primitive->is(kReshape)) {
      return x;
    }
    const Tensor input = viewed_here(view->inputs[0]);
    Tensor output;
    record_once({*view->primitive, {&input, 1}, view->attributes}, {&output, 1});
    return output;
  }

  /// Equal scalar constants are one tensor, so that expressions in them compare equal. A broadcast
  /// from outside is made again here.
  Tensor canonical(const Tensor& x) {
    if (const Definition* outer = outer_definition(x);
        outer != nullptr && outer->primitive->is(kBroadcast)) {
      const StackScope again(this);
      return bind(kBroadcast, outer->inputs[0], outer->attributes);
    }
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
    if (!result.defined()) result = decompose(operation, spec, definitions_);
    if (result.defined() || rule_ == nullptr || operation.inputs.empty()) return result;
    return (*rule_)(operation, spec, {definitions_, repeats_of(operation.inputs.back())});
  }

  static Tensor fold(const Operation& operation, const TensorSpec& spec) {
    if (spec.rank() != 0 || !is_static(operation.attributes.dims) ||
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

  Simplifier* const outer_;
  const Rule* const rule_;
  const uint64_t tracer_;
  const int64_t trips_;
  bool hoists_;
  Definitions definitions_;
  std::map<std::pair<DType, uint64_t>, Tensor> scalars_;
  std::unordered_map<uint64_t, std::vector<Recorded>> recorded_;
};

}  // namespace

GraphData simplify(const GraphData& graph) { return Simplifier::simplified(graph, nullptr); }

GraphData rewrite(const GraphData& graph, Rule rule) {
  return Simplifier::simplified(graph, &rule);
}

}  // namespace reel
