#include "deploy/native/preparation.h"

#include <algorithm>

#include "backends/cpu/llvm/standalone/standalone.h"
#include "deploy/native/expansions.h"
#include "jit/control/rerun.h"
#include "jit/passes/passes.h"
#include "jit/passes/products.h"
#include "jit/passes/rewriting.h"
#include "jit/schedule/convolutions.h"
#include "jit/schedule/schedule.h"
#include "jit/trace/replay.h"
#include "jit/trace/tracer.h"
#include "jit/transforms/recompute.h"
#include "lib/core/fail.h"
#include "lib/core/shapes.h"
#include "lib/ops/primitives.h"

namespace reel::deploy {
namespace {

[[noreturn]] void refuse(const Primitive& primitive) {
  if (primitive.is(kWithSize)) {
    fail(
        "compile: the gradient of a while_loop needs memory for each of its trips, which no "
        "workspace can promise; use for_loop or scan with a length that the shapes give");
  }
  fail("compile: an ahead-of-time object cannot compute {}; deploy::load and reel serve can",
       primitive.name);
}

/// Each expansion becomes the body of a `kRecompute`, which the simplifier inlines.
GraphData expanded(GraphData graph) {
  for (Node& node : graph.nodes) {
    if (node.is(kWithSize) || !host::has_standalone_function(*node.primitive))
      refuse(*node.primitive);
    std::vector<GraphData> bodies;
    for (const GraphData& body : graphs_of(node.attributes)) bodies.push_back(expanded(body));
    if (const Expansion expansion = expansion_of(*node.primitive)) {
      Tracer tracer(std::string(node.primitive->name), {.absorbs_tensors = true});
      std::vector<Tensor> inputs;
      for (const ValueId input : node.inputs) {
        inputs.push_back(
            tracer.input(TensorSpec(graph.spec(input).shape, graph.spec(input).dtype)));
      }
      // Any size that the body captures is a symbol of the graph around it, and stays one.
      bodies.push_back(tracer.finish(expansion({*node.primitive, inputs, node.attributes})).graph);
      bodies[0].inputs.resize(inputs.size());
      node.primitive = &kRecompute;
      node.attributes = {};
    }
    if (!bodies.empty())
      node.attributes.payload = std::make_shared<GraphPayload>(std::move(bodies));
  }
  return graph;
}

/// Whether `x` is a view of a constant.
bool is_weight(const Tensor& x, const Definitions& definitions) {
  const Definition* definition = definitions.find(x);
  if (definition == nullptr) return is_concrete(x);
  return definition->primitive->view != nullptr && is_weight(definition->inputs[0], definitions);
}

/// Weights are stored in the order in which their products read them.
GraphData with_panels_folded(GraphData graph) {
  std::vector<Tensor> values(graph.values.size());
  for (Node& node : graph.nodes) {
    const bool is_known =
        std::ranges::all_of(node.inputs, [&](ValueId input) { return values[input].defined(); });
    const bool is_foldable =
        node.is(kConstant) || node.is(kPanels) || node.primitive->view != nullptr;
    if (!is_known || !is_foldable || !is_static(node.attributes.dims)) continue;
    replay(node, values, {});
    if (!node.is(kPanels)) continue;
    node = {&kConstant,
            {.payload = std::make_shared<ConstantPayload>(values[node.output])},
            {},
            node.output};
  }
  remove_dead_nodes(graph);
  return graph;
}

}  // namespace

Plan standalone_plan(GraphData graph, CallSizes& sizes, Target target) {
  target.generates = [](const Contraction&, Dim) { return true; };
  const auto as_products = [&](const Operation& operation, const TensorSpec&,
                               const Surroundings& around) {
    if (is_convolution(operation.primitive)) return convolve_by_products(operation, target);
    if (!operation.primitive.is(kMatmul)) return Tensor();
    const Tensor &left = operation.inputs[0], &right = operation.inputs[1];
    if (right.rank() != 2 || !is_static(right.shape()) || !is_weight(right, around.definitions))
      return Tensor();
    return contract_panels(left, right, 1,
                           target.panel_width(left.size(0), right.size(1), right.dtype()));
  };
  CallSizes::unify(graph);
  graph = simplify(expanded(rewrite(simplify(graph), as_products)));
  sizes.take_requirements(graph);
  Plan plan = lower_scheduled(with_panels_folded(schedule(graph, target)), target);
  for (const Step& step : plan.steps) {
    const auto* call = std::get_if<LibraryCall>(&step.work);
    if (call != nullptr && !host::has_standalone_routine(*call->primitive))
      refuse(*call->primitive);
  }
  return plan;
}

}  // namespace reel::deploy
