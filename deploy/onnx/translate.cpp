#include "deploy/onnx/translate.h"

#include <algorithm>
#include <ranges>

#include "autograd/stand_ins.h"
#include "deploy/onnx/decompose.h"
#include "deploy/onnx/layout.h"
#include "jit/control/branch.h"
#include "jit/control/variable_flow.h"
#include "jit/transforms/custom_rules.h"
#include "jit/transforms/recompute.h"
#include "lib/core/fail.h"
#include "lib/core/shapes.h"
#include "lib/ir/sizes.h"
#include "lib/ir/views.h"
#include "lib/ops/primitives.h"
#include "lib/ops/transfer.h"

namespace reel::deploy::onnx {
namespace {

/// A larger constant is left for the runtime to compute, which keeps the file small.
constexpr int64_t kMostFoldedElements = 4096;

/// Its outputs are its first inputs.
bool passes_on(const Step& step) {
  const bool keeps_dtype = step.is(kCast) && step.inputs[0]->dtype == step.outputs[0].dtype;
  return keeps_dtype || (step.is(kCheck) && step.attributes.ints.empty()) || step.is(kCopy) ||
         step.is(kStopGradient) || step.is(kBarrier) || step.is(kTransfer) || step.is(kFurthest) ||
         step.is(kGraft) || step.is(kCustomRule);
}

/// Broadcasts and transposes stay, since what reads them can often do without.
Edge folded(Builder& builder, const Step& step) {
  const Shape& shape = step.outputs[0].shape;
  if (step.outputs.size() != 1 || step.is(kBroadcast) || step.is(kTranspose) ||
      !is_static(step.attributes.dims) || !is_static(shape) ||
      shape.numel() > kMostFoldedElements ||
      !std::ranges::all_of(step.inputs, &Value::is_constant)) {
    return nullptr;
  }
  Tensors inputs;
  for (const Value* input : step.inputs) inputs.push_back(input->constant);
  try {
    return builder.constant(bind({step.primitive, inputs, step.attributes}));
  } catch (const Error&) {
    return nullptr;  // It may lie in a branch that no call takes.
  }
}

Edges translate_graph(Builder& builder, const GraphData& graph, const Edges& inputs,
                      const SizeBinding& sizes, const Primitive* bare);

/// Traces what `rule` makes of the step, and translates that. Gives nothing if it does not apply.
Edges expanded(Builder& builder, const Step& step, Tensors (*rule)(const Operation&),
               const Primitive* bare) {
  Tracer tracer(std::string(step.primitive.name), {.absorbs_tensors = true});
  Tensors operands;
  Edges inputs;
  for (Edge input : step.inputs) {
    if (input->is_constant() && input->rank() == 0) {
      operands.push_back(make_scalar(input->dtype, input->constant.impl().data, input->dtype));
    } else {
      operands.push_back(tracer.input(TensorSpec(input->shape, input->dtype)));
      inputs.push_back(input);
    }
  }
  const Recording recording = tracer.finish(rule({step.primitive, operands, step.attributes}));
  if (recording.graph.outputs.empty()) return {};
  // All that it can capture are witnesses of sizes, which have no elements.
  for (const Tensor& witness : recording.captures) inputs.push_back(zeros(builder, witness.spec()));
  return translate_graph(builder, recording.graph, inputs, {}, bare);
}

/// `bare` is the primitive whose decomposition the step is part of, if any.
Edges translate_step(Builder& builder, const Step& step, const Primitive* bare) {
  if (Edges wide = expanded(builder, step, in_kernel_dtypes, bare); !wide.empty()) return wide;
  if (&step.primitive != bare) {
    Edges parts = expanded(builder, step, decompose, &step.primitive);
    if (!parts.empty()) return parts;
  }
  Edge result = translate_operator(builder, step);
  if (result == nullptr) {
    fail("save_onnx: ONNX cannot express {}{}", step.primitive.name,
         builder.scope.empty() ? "" : text(R"( (in "{}"))", scope_name(builder.scope)));
  }
  return {result};
}

Edges translate_node(Builder& builder, const Translated& before, const Node& node, const Step& step,
                     const Primitive* bare) {
  if (step.is(kConstant)) {
    return {builder.constant(step.attributes.payload_as<ConstantPayload>().value)};
  }
  if (passes_on(step)) return {step.inputs.begin(), step.inputs.begin() + node.output_count};
  if (!graphs_of(step.attributes).empty()) return translate_control(builder, step);
  if (Edge constant = folded(builder, step)) return {constant};
  if (step.outputs.size() == 1 && step.outputs[0].shape.numel() == 0) {
    return {zeros(builder, step.outputs[0])};
  }
  if (Edge layer = translate_pattern(builder, before, node, step)) return {layer};
  return translate_step(builder, step, bare);
}

bool is_used(const Node& node, const std::vector<int>& uses) {
  return std::ranges::any_of(std::span(uses).subspan(node.output, node.output_count),
                             [](int count) { return count > 0; });
}

/// Counts only the reads that lead to an output.
std::vector<int> count_live_uses(const GraphData& graph) {
  std::vector<int> uses(graph.values.size());
  for (const ValueId output : graph.outputs) ++uses[output];
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (node.is(kThrow)) {
      fail(
          "save_onnx: ONNX cannot express a path that throws \"{}\"; test for it with check(), "
          "which the export leaves out",
          node.attributes.payload_as<Thrown>().message());
    }
    if (!is_used(node, uses)) continue;
    for (const ValueId input : node.inputs) ++uses[input];
  }
  return uses;
}

Edges translate_graph(Builder& builder, const GraphData& graph, const Edges& inputs,
                      const SizeBinding& sizes, const Primitive* bare) {
  Translated done{graph, find_producers(graph), count_live_uses(graph), Edges(graph.values.size())};
  for (size_t i = 0; i < inputs.size(); ++i) done.edges[graph.inputs[i]] = inputs[i];
  const std::string outer_scope = builder.scope;
  for (const Node& node : graph.nodes) {
    if (!is_used(node, done.uses)) continue;
    Step step{*node.primitive, node.attributes, {}, {}};
    step.attributes.dims = sizes(node.attributes.dims);
    for (const ValueId input : node.inputs) step.inputs.push_back(done.edges[input]);
    for (int32_t i = 0; i < node.output_count; ++i) {
      step.outputs.push_back(sizes(graph.spec(node.output + i)));
    }
    builder.scope = outer_scope + node.scope;
    std::ranges::copy(translate_node(builder, done, node, step, bare),
                      done.edges.begin() + node.output);
  }
  builder.scope = outer_scope;
  Edges outputs;
  for (const ValueId output : graph.outputs) outputs.push_back(done.edges[output]);
  return outputs;
}

}  // namespace

Edges translate(Builder& builder, const GraphData& graph, const Edges& inputs) {
  SizeBinding sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    sizes.match(graph.spec(graph.inputs[i]).shape, inputs[i]->shape);
  }
  return translate_graph(builder, graph, inputs, sizes, nullptr);
}

}  // namespace reel::deploy::onnx
