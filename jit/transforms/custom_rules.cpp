#include "jit/transforms/custom_rules.h"

#include <algorithm>

#include "autograd/batching.h"
#include "autograd/derivatives.h"
#include "autograd/tape.h"
#include "jit/trace/paths.h"
#include "jit/trace/replay.h"
#include "lib/core/fail.h"
#include "lib/core/tree_visitors.h"
#include "lib/ops/rules.h"
#include "reel/transforms.h"

namespace reel {
namespace {

using detail::RuleKind;
using detail::Tensors;

std::string_view name_of(RuleKind kind) {
  return kind == RuleKind::gradient ? "custom_gradient" : "custom_jvp";
}

/// A linear map, from the values' cotangents to the arguments' or from the arguments' tangents to
/// the values'. It is given no zeros as nothing, but may give them so.
struct UserRule final : Payload {
  using Map = std::function<Tensors(Inputs derivatives, Inputs residuals)>;

  UserRule(RuleKind kind, size_t values, size_t arguments, Map map)
      : kind(kind), values(values), arguments(arguments), map(std::move(map)) {}

  std::string describe() const override { return std::string(name_of(kind)); }

  Inputs values_in(Inputs inputs) const { return inputs.first(values); }
  Inputs arguments_in(Inputs inputs) const { return inputs.subspan(values, arguments); }
  Inputs residuals_in(Inputs inputs) const { return inputs.subspan(values + arguments); }

  RuleKind kind;
  size_t values, arguments;
  Map map;
};

/// The `ints` of a rule that `is_under_tape`.
const Ints kUnderTape = {1};

std::vector<TensorSpec> specs_of(Inputs tensors) {
  std::vector<TensorSpec> specs;
  for (const Tensor& tensor : tensors)
    specs.emplace_back(tensor.shape(), tensor.dtype(), tensor.device());
  return specs;
}

Tensors filled(Inputs derivatives, const std::vector<TensorSpec>& specs) {
  Tensors result;
  for (size_t i = 0; i < specs.size(); ++i) {
    const bool is_given = i < derivatives.size() && derivatives[i].defined();
    result.push_back(is_given ? derivatives[i] : broadcast_zeros(specs[i]));
  }
  return result;
}

/// The transpose of a linear map is its pullback, at any point.
Tensors transposed(const UserRule& rule, const std::vector<TensorSpec>& arguments,
                   Inputs cotangents, Inputs residuals) {
  const Tensors origin = filled({}, arguments);
  Tape tape(/*watches_variables=*/false);
  std::vector<Leaf> sources;
  for (const Tensor& zeros : origin) tape.watch(sources.emplace_back(Leaf{.tensor = zeros}).tensor);
  tape.enter();
  Tensors targets = rule.map(origin, residuals), given;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].defined()) given.push_back(cotangents[i]);
  }
  std::erase_if(targets, [](const Tensor& target) { return !target.defined(); });
  return tape.pull_back(targets, given, sources, /*keep_entries=*/false);
}

Pullback linearize(const Operation& operation, const InputMask& /*wanted*/, Outputs outputs) {
  const auto rule = std::static_pointer_cast<const UserRule>(operation.attributes.payload);
  bind({kCustomRule, operation.inputs, {.ints = kUnderTape, .payload = rule}}, outputs);
  const Inputs residuals = rule->residuals_in(operation.inputs);
  return
      [rule, values = specs_of(outputs), arguments = specs_of(rule->arguments_in(operation.inputs)),
       kept = Tensors(residuals.begin(), residuals.end())](Inputs cotangents, Outputs results) {
        std::ranges::move(rule->kind == RuleKind::gradient
                              ? rule->map(filled(cotangents, values), kept)
                              : transposed(*rule, arguments, cotangents, kept),
                          results.subspan(rule->values).begin());
      };
}

void push_forward(const Operation& operation, Inputs tangents, Outputs outputs, Outputs results) {
  const auto& rule = operation.attributes.payload_as<UserRule>();
  const Inputs inputs = operation.inputs, moving = rule.arguments_in(tangents);
  const bool moves = std::ranges::any_of(moving, &Tensor::defined);
  if (rule.kind == RuleKind::gradient && operation.attributes.ints != kUnderTape && moves) {
    fail("jvp: a custom_gradient has no rule for forward mode; use custom_jvp, which has both");
  }
  bind(operation, outputs);
  if (!moves) return;
  if (rule.kind == RuleKind::gradient) {
    std::ranges::copy(rule.values_in(tangents), results.begin());
  } else {
    std::ranges::move(
        rule.map(filled(moving, specs_of(rule.arguments_in(inputs))), rule.residuals_in(inputs)),
        results.begin());
  }
}

// Values and arguments all get examples, so that what is shared has its gradient summed by the
// broadcast. Residuals stay as they are.
void batch(const Operation& operation, const InputMask& batched, Dim size, Outputs outputs) {
  const auto rule = std::static_pointer_cast<const UserRule>(operation.attributes.payload);
  const size_t first_residual = rule->values + rule->arguments;
  Tensors inputs = batched_inputs(operation.inputs.first(first_residual), batched, size);
  std::ranges::copy(rule->residuals_in(operation.inputs), std::back_inserter(inputs));

  const auto map = [=](Inputs derivatives, Inputs residuals) {
    // The number of examples may be a symbol, for which another has since been put.
    Batching examples(derivatives[0].size(0));
    Tensors given, kept;
    for (const Tensor& derivative : derivatives) given.push_back(examples.one_of(derivative));
    for (size_t i = 0; i < residuals.size(); ++i) {
      kept.push_back(batched[first_residual + i] ? examples.one_of(residuals[i]) : residuals[i]);
    }
    Tensors results = rule->map(given, kept);
    examples.leave();
    for (Tensor& result : results) {
      if (result.defined()) result = examples.all_of(result);
    }
    return results;
  };
  const auto payload = std::make_shared<UserRule>(rule->kind, rule->values, rule->arguments, map);
  bind({kCustomRule, inputs, {.ints = operation.attributes.ints, .payload = payload}}, outputs);
}

/// Checks what the user's rule gave for values of `specs`. It may leave out those that are not
/// floating.
Tensors checked(RuleKind kind, const Tensors& given, const std::vector<TensorSpec>& specs) {
  const auto floating = std::ranges::count_if(specs, is_floating, &TensorSpec::dtype);
  const bool has_all = given.size() == specs.size();
  if (!has_all && std::ssize(given) != floating) {
    fail("{}: the rule must give one tensor for each of the {} {}, got {}", name_of(kind),
         specs.size(), kind == RuleKind::gradient ? "arguments" : "results", given.size());
  }
  Tensors results;
  auto next = given.begin();
  for (const TensorSpec& spec : specs) {
    const Tensor derivative = has_all || is_floating(spec.dtype) ? *next++ : Tensor();
    results.push_back(derivative.defined() ? as_derivative(name_of(kind), derivative, spec)
                                           : Tensor());
  }
  return results;
}

/// Traces `map`, so that the tensors which it captured become residuals, and adds them to `inputs`.
UserRule::Map closed(RuleKind kind, const UserRule::Map& map, const std::vector<TensorSpec>& from,
                     Tensors& inputs) {
  std::vector<bool> is_given;
  const auto run = [&](Tracer& tracer) -> TracedResult {
    Tensors derivatives;
    derivatives.reserve(from.size());
    for (const TensorSpec& spec : from) derivatives.push_back(tracer.input(spec));
    const auto results = std::make_shared<Tensors>(map(derivatives, {}));
    is_given.clear();
    for (const Tensor& result : *results) is_given.push_back(result.defined());
    return {results, *results};
  };
  Recording recording = trace_paths(std::string(name_of(kind)), run).recording;
  std::ranges::move(recording.captures, std::back_inserter(inputs));
  std::vector<Variable> variables;
  variables.reserve(recording.variables.size());
  for (const TracedVariable& traced : recording.variables) variables.push_back(traced.variable);

  return [graph = std::move(recording.graph), variables, is_given](Inputs given, Inputs residuals) {
    Tensors operands(given.begin(), given.end()), spread;
    operands.insert(operands.end(), residuals.begin(), residuals.end());
    const Tensors outputs = replay(graph, operands, variables);
    auto next = outputs.begin();
    for (const bool present : is_given) spread.push_back(present ? *next++ : Tensor());
    return spread;
  };
}

/// With only tapes around, what a rule captured is still good when it runs.
bool only_observed() {
  for (const Interpreter* level = top_interpreter; level != nullptr; level = level->below()) {
    if (level->role != Interpreter::Role::observer) return false;
  }
  return true;
}

}  // namespace

const Primitive kCustomRule = Rules{
    .name = "custom_rule",
    .infer =
        [](const Operation& operation, std::span<TensorSpec> outputs) {
          for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = operation.inputs[i].spec();
        },
    .evaluate =
        [](const Operation& operation, Outputs outputs) {
          std::ranges::transform(operation.inputs.first(outputs.size()), outputs.begin(),
                                 make_alias);
        },
    .linearize = linearize,
    .push_forward = push_forward,
    .batch = batch,
    .decides_weakness = true,
};

Tensors bind_custom_rule(const RuleForm& form, Tensors inputs,
                         std::function<Tensors(const Tensors&)> rule) {
  const RuleKind kind = form.kind;
  std::vector<TensorSpec> from = specs_of(Inputs(inputs).first(form.values));
  std::vector<TensorSpec> to = specs_of(Inputs(inputs).subspan(form.values));
  if (kind == RuleKind::tangent) std::swap(from, to);
  UserRule::Map map = [kind, to, rule = std::move(rule)](Inputs derivatives, Inputs) {
    return checked(kind, rule(Tensors(derivatives.begin(), derivatives.end())), to);
  };
  if (!only_observed()) map = closed(kind, map, from, inputs);
  const auto payload =
      std::make_shared<UserRule>(kind, form.values, form.arguments, std::move(map));
  Tensors outputs(form.values);
  bind(
      {kCustomRule, inputs, {.ints = form.is_under_tape ? kUnderTape : Ints{}, .payload = payload}},
      outputs);
  return outputs;
}

TracedRule trace_custom_rule(const GraphData& graph, const Node& node) {
  const auto& rule = node.attributes.payload_as<UserRule>();
  TracedRule traced{{rule.kind, rule.values, rule.arguments, node.attributes.ints == kUnderTape}};
  const StackScope unseen(nullptr);
  Tracer tracer(std::string(name_of(rule.kind)), {.absorbs_tensors = true});
  Tensors derivatives, residuals, given;
  const size_t first = rule.kind == RuleKind::gradient ? 0 : rule.values;
  for (size_t i = 0; i < traced.form.operands(); ++i) {
    const TensorSpec& spec = graph.spec(node.inputs[first + i]);
    derivatives.push_back(tracer.input(TensorSpec(spec.shape, spec.dtype)));
  }
  for (size_t i = rule.values + rule.arguments; i < node.inputs.size(); ++i) {
    residuals.push_back(tracer.input(graph.spec(node.inputs[i])));
  }
  for (const Tensor& result : rule.map(derivatives, residuals)) {
    traced.gives.push_back(result.defined());
    if (result.defined()) given.push_back(result);
  }
  Recording recording = tracer.finish(std::move(given));
  if (recording.variables.empty() && recording.captures.empty()) {
    traced.graph = std::move(recording.graph);
  }
  return traced;
}

void detail::attach_rule(RuleKind kind, TreeRef result, const Tensors& arguments,
                         std::function<Tensors(const Tensors&)> rule) {
  Tensors inputs = leaf_values(result);
  if (top_interpreter == nullptr || inputs.empty()) return;
  const RuleForm form{kind, inputs.size(), arguments.size()};
  inputs.insert(inputs.end(), arguments.begin(), arguments.end());
  replace_leaves(result, bind_custom_rule(form, std::move(inputs), std::move(rule)));
}

Tensors detail::leaves_and_gaps(TreeRef tree) {
  struct Collector final : TreeVisitor {
    void tensor(Tensor& leaf) override { values.push_back(leaf); }
    void variable(Variable& leaf) override { values.push_back(leaf.value()); }

    Tensors values;
  } collector;
  tree.accept(collector);
  return std::move(collector.values);
}

}  // namespace reel
