#include "deploy/format/rebuild.h"

#include <algorithm>
#include <charconv>

#include "deploy/format/contracts.h"
#include "deploy/format/index_bounds.h"
#include "deploy/format/size_limits.h"
#include "jit/control/branch.h"
#include "jit/control/effects.h"
#include "jit/control/loop.h"
#include "jit/control/rerun.h"
#include "jit/trace/tracer.h"
#include "jit/transforms/custom_rules.h"
#include "jit/transforms/recompute.h"
#include "lib/ops/gather.h"
#include "lib/ops/primitives.h"
#include "lib/ops/promotion.h"
#include "reel/ops/shape.h"
#include "reel/tape.h"

namespace reel::deploy {
namespace {

/// It names the innermost operation that is at fault, and those around it pass it on.
struct InvalidNode : Error {
  using Error::Error;
};

/// A pattern goes to the formatter, so it may have only the blanks that its operation fills.
const std::string& checked_pattern(const stored::Node& node,
                                   FunctionRef<bool(std::string_view)> is_blank) {
  expect(node.texts.size() == 1, "one message");
  for (std::string_view rest = node.texts[0]; !rest.empty(); rest.remove_prefix(1)) {
    if (rest[0] != '{' && rest[0] != '}') continue;
    const size_t end = rest.size() > 1 && rest[1] == rest[0] ? 1 : rest.find('}');
    const bool is_doubled = end == 1 && rest[1] == rest[0];
    expect(is_doubled || (rest[0] == '{' && end < rest.size() && is_blank(rest.substr(1, end - 1))),
           "a valid message");
    rest.remove_prefix(end);
  }
  return node.texts[0];
}

void expect_scalar(Inputs inputs, DType dtype) {
  expect(!inputs.empty() && inputs[0].rank() == 0 && inputs[0].dtype() == dtype,
         text("a first input of {}[]", dtype));
}

/// Gives the first of `results` the specs of `like`, from which they may differ only in sizes that
/// are equal at run time.
Tensors conformed(Tensors results, Inputs like, std::string_view need) {
  expect(results.size() >= like.size(), need);
  for (size_t i = 0; i < like.size(); ++i) {
    expect(
        results[i].dtype() == like[i].dtype() && meet("load", results[i].shape(), like[i].shape()),
        need);
    if (results[i].shape() != like[i].shape()) results[i] = reshape(results[i], like[i].shape());
  }
  return results;
}

size_t checked_count(int64_t count, size_t most) {
  expect(count >= 0 && std::cmp_less_equal(count, most), "more inputs");
  return count;
}

/// One node, with its numbers resolved.
struct Call {
  bool is(const Primitive& primitive) const { return node.operation == primitive.name; }

  const stored::Node& node;
  Tensors inputs;
  Attributes attributes;
};

class Rebuilder {
 public:
  Rebuilder(Inputs tensors, std::span<const Variable> variables)
      : tensors_(tensors), variables_(variables) {}

  Tensors run(const stored::Graph& graph, Inputs inputs) {
    expect(graph.input_count == std::ssize(inputs), "a graph with another number of inputs");
    const std::vector<Dim> sizes = limits_.evaluate(graph, inputs);
    Tensors values = to_vector(inputs);
    ++depth_;
    for (const stored::Node& node : graph.nodes) {
      try {
        for (Tensor& output : apply(resolve(node, values, sizes))) {
          limits_.require_valid(output.shape());
          values.push_back(std::move(output));
        }
      } catch (const InvalidNode&) {
        throw;
      } catch (const Error& error) {
        const bool is_word = node.operation.size() < 32 &&
                             node.operation.find_first_not_of(kNameLetters) == std::string::npos;
        throw InvalidNode(text("operation {} ({}): {}", &node - graph.nodes.data(),
                               is_word ? node.operation : "unnamed", error.what()));
      }
    }
    --depth_;
    Tensors outputs;
    for (const int64_t output : graph.outputs) outputs.push_back(item_at(values, output, "value"));
    return outputs;
  }

 private:
  static constexpr const char* kNameLetters = "abcdefghijklmnopqrstuvwxyz0123456789_";

  static Call resolve(const stored::Node& node, Inputs values, std::span<const Dim> sizes) {
    Call call{node, {}, {.ints = Ints(node.ints.begin(), node.ints.end())}};
    for (const int64_t input : node.inputs) call.inputs.push_back(item_at(values, input, "value"));
    for (const int64_t dim : node.dims) call.attributes.dims.push_back(item_at(sizes, dim, "size"));
    if (!node.dtype.empty()) call.attributes.dtype = stored::checked_dtype(node.dtype);
    return call;
  }

  Tensors apply(Call call) {
    const stored::Node& node = call.node;
    expect(node.scope.empty() || node.scope.back() == '/', "a scope that ends in a slash");
    const InScope scope(node.scope);
    std::optional<PauseRecording> pause;
    if (node.paused != 0) pause.emplace();
    if (!node.graphs.empty()) return apply_with_graphs(call);
    if (call.is(kConstant)) return {constant(call)};
    if (call.is(kRead) || call.is(kAssign)) return access_variable(call);
    if (call.is(kCheck)) return {check(call)};
    if (call.is(kRequire) || call.is(kPrint) || call.is(kThrow)) {
      apply_effect(call);
      return {};
    }
    return apply_plain(call);
  }

  Tensors apply_plain(Call& call) {
    auto& [node, inputs, attributes] = call;
    const Contract& contract = contract_of(node.operation);
    const Primitive& primitive = *contract.primitive;
    if (!node.texts.empty()) attach_label(call);
    // Shape rules multiply the sizes of a shape that they are given.
    if (primitive.is(kReshape) || primitive.is(kBroadcast)) limits_.require_valid(attributes.dims);
    enforce(contract, {primitive, inputs, attributes});
    if (primitive.is(kGather) || primitive.is(kScatter) || primitive.is(kScatterAdd) ||
        primitive.is(kOverwrite)) {
      inputs[1] = bounds_.within(primitive.name, inputs[1], inputs[0].size(attributes.ints[0]));
    }
    Tensors outputs(contract.outputs);
    bind({primitive, inputs, attributes}, outputs);
    limits_.require_valid(outputs[0].shape());
    bounds_.learn({primitive, inputs, attributes}, outputs[0]);
    return outputs;
  }

  static void attach_label(Call& call) {
    const auto is = [&](Label::Kind kind) {
      return call.attributes.ints == Ints{static_cast<int64_t>(kind)};
    };
    const bool marks_effect = is(Label::Kind::effect) || is(Label::Kind::end_of_effect);
    expect(call.is(kCopy) ? is(Label::Kind::value) : call.is(kDimValue) && marks_effect, "no name");
    const auto kind = static_cast<Label::Kind>(call.attributes.ints[0]);
    call.attributes.payload = std::make_shared<Label>(kind, call.node.texts[0]);
    call.attributes.ints.clear();
  }

  Tensor constant(const Call& call) const {
    expect(call.node.ints.size() == 1, "the place of its tensor");
    const Tensor& value = item_at(tensors_, call.node.ints[0], "tensor");
    Tracer::current()->note_constant(value);
    return value;
  }

  Tensors access_variable(const Call& call) const {
    expect(depth_ == 1, "to be outside all branches and loops");
    expect(call.node.ints.size() == 1, "the place of its variable");
    const Variable& variable = item_at(variables_, call.node.ints[0], "variable");
    if (call.is(kRead)) return {variable.value()};
    expect(call.inputs.size() == 1 && call.inputs[0].dtype() == variable.dtype(),
           "one input of its variable's dtype");
    variable.assign(call.inputs[0]);
    return {};
  }

  Tensor check(Call& call) {
    auto& [node, inputs, attributes] = call;
    expect(inputs.size() == 1 && (inputs[0].dtype() == int32 || inputs[0].dtype() == int64),
           "one input of int32 or int64");
    expect(attributes.dims.size() == 2 && (attributes.ints.empty() || attributes.ints == Ints{1}),
           "two bounds");
    attributes.payload = std::make_shared<CheckMessage>(checked_pattern(
        node, [](std::string_view blank) { return blank == "value" || blank == "size"; }));
    Tensor output = bind(kCheck, inputs[0], attributes);
    bounds_.learn({kCheck, inputs, attributes}, output);
    return output;
  }

  static void apply_effect(const Call& call) {
    const stored::Node& node = call.node;
    const Shape& dims = call.attributes.dims;
    if (call.is(kPrint)) {
      expect(node.texts.size() == call.inputs.size() + 1, "a text around each input");
      bind({kPrint, call.inputs, {.payload = std::make_shared<Texts>(node.texts)}}, {});
    } else if (call.is(kThrow)) {
      expect(node.texts.size() == 1, "one message");
      throw_when_run(std::make_exception_ptr(Error(node.texts[0])));
    } else {
      expect(dims.size() >= 2 && node.ints.size() == 2, "two sizes and their relation");
      const auto is_size = [&](std::string_view blank) {
        size_t number = dims.size();
        std::from_chars(blank.data(), blank.data() + blank.size(), number);
        return number < dims.size() && blank == std::to_string(number);
      };
      using enum Requirement::Relation;
      Requirement requirement(node.ints[0] == 0 ? equal : at_most, checked_pattern(node, is_size));
      requirement.in_broadcast = node.ints[1] != 0;
      record_requirement(std::move(requirement), dims);
    }
  }

  // A body is traced as a lambda that captures its operands, as the user's own was.
  Tensors apply_with_graphs(const Call& call) {
    expect(call.node.graphs.size() == (call.is(kCond) ? 2 : 1), "another number of graphs");
    if (call.is(kCond)) return branch(call);
    if (call.is(kScan) || call.is(kWhile)) return loop(call);
    if (call.is(kWithSize)) return with_size(call);
    if (call.is(kCustomRule)) return custom_rule(call);
    expect(call.is(kRecompute), "no graph");
    return bind_recomputed([&] { return run(call.node.graphs[0], call.inputs); });
  }

  Tensors branch(const Call& call) {
    expect_scalar(call.inputs, bool_);
    Tensors first;
    Branches branches = close_branches([&](bool outcome) {
      Tensors results = run(call.node.graphs[outcome ? 0 : 1], Inputs(call.inputs).subspan(1));
      if (outcome) return first = results;
      expect(results.size() == first.size(), "branches with as many results");
      return conformed(std::move(results), first, "branches that agree in their results");
    });
    return bind_branch(call.inputs[0], std::move(branches));
  }

  Tensors loop(const Call& call) {
    const auto& [ints, dims, dtype, payload] = call.attributes;
    expect(ints.size() == 3 && dims.size() == (call.is(kScan) ? 1 : 0), "other attributes");
    Inputs rest = call.inputs;
    const Inputs state = rest.first(checked_count(ints[0], rest.size()));
    rest = rest.subspan(state.size());
    const Inputs sequences = rest.first(checked_count(ints[1], rest.size()));
    rest = rest.subspan(sequences.size());
    Trips trips{.reverse = call.is(kScan) && ints[2] != 0};
    if (call.is(kScan)) {
      limits_.require_valid(dims);
      trips.length = dims[0];
    } else {
      expect_scalar(state, bool_);
      expect(sequences.empty() && call.node.graphs[0].outputs.size() == state.size(),
             "only a state");
    }
    for (const Tensor& sequence : sequences) {
      expect(sequence.rank() > 0 && meet("scan", sequence.size(0), dims[0]),
             "sequences of its own length");
    }
    return run_loop(trips, state, sequences, [&](Inputs own, Inputs slices) {
      return conformed(run(call.node.graphs[0], joined({own, slices, rest})), own,
                       "a body that keeps the specs of its state");
    });
  }

  Tensors with_size(const Call& call) {
    expect_scalar(call.inputs, int64);
    const Tensor count = check_range(call.inputs[0], 0, int64_t{1} << 50,
                                     "gradient: a loop cannot make {value} trips");
    return run_with_size(count, [&](Dim size) {
      Tensors inputs = call.inputs;
      inputs[0] = witness_of(size);
      Tensors results = run(call.node.graphs[0], inputs);
      const int own = symbol_bound(size) - 1;
      for (const Tensor& result : results) {
        std::vector<bool> symbols(own + 1);
        mark_symbols(result.shape(), symbols);
        expect(!symbols[own], "results whose shapes do not depend on its count");
      }
      return results;
    });
  }

  Tensors custom_rule(const Call& call) {
    constexpr size_t kFormWords = 4;
    const Ints& ints = call.attributes.ints;
    expect(ints.size() >= kFormWords, "more attributes");
    const size_t values = checked_count(ints[1], call.inputs.size());
    const RuleForm form{ints[0] == 0 ? detail::RuleKind::gradient : detail::RuleKind::tangent,
                        values, checked_count(ints[2], call.inputs.size() - values), ints[3] != 0};
    InputMask gives;
    for (size_t i = kFormWords; i < ints.size(); ++i) gives.push_back(ints[i] != 0);
    expect(values > 0 && form.operands() > 0 && gives.size() == form.results() &&
               std::ranges::count(gives, true) == std::ssize(call.node.graphs[0].outputs),
           "a flag for each result of its rule");
    const Inputs inputs = Inputs(call.inputs).first(form.values + form.arguments);
    const Inputs residuals = Inputs(call.inputs).subspan(inputs.size());
    // In a trace the rule runs before this returns, and is kept as a graph.
    return bind_custom_rule(form, to_vector(inputs), [&](const Tensors& derivatives) {
      return spread(run(call.node.graphs[0], joined({derivatives, residuals})), gives);
    });
  }

  const Inputs tensors_;
  const std::span<const Variable> variables_;
  const SizeLimits limits_;
  IndexBounds bounds_;
  int depth_ = 0;
};

}  // namespace

std::vector<Tensor> rebuild(const stored::Graph& graph, Inputs inputs, Inputs tensors,
                            std::span<const Variable> variables) {
  for (const Tensor& input : inputs) SizeLimits().require_valid(input.shape());
  return Rebuilder(tensors, variables).run(graph, inputs);
}

}  // namespace reel::deploy
