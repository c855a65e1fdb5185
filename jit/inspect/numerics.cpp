#include "jit/inspect/numerics.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "autograd/stand_ins.h"
#include "jit/trace/replay.h"
#include "jit/trace/tracer.h"
#include "lib/core/fail.h"
#include "lib/core/variable_state.h"
#include "lib/ops/primitives.h"
#include "reel/numerics.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/reductions.h"

namespace reel {
namespace {

using Tensors = std::vector<Tensor>;

/// No interpreter has this serial number.
constexpr uint64_t kChecker = UINT64_MAX - 1;

constinit thread_local const std::string* running_function = nullptr;
/// Set while the checker's own operations run.
constinit thread_local bool is_examining = false;
std::atomic<uint64_t> blames_made{0};

struct Blame {
  uint64_t number;  ///< Earlier ones have lower numbers.
  std::string message;
};

struct Blamed final : AbstractValue {
  Blamed(Tensor value, Tensor bad, Blame blame)
      : AbstractValue(kChecker),
        value(std::move(value)),
        bad(std::move(bad)),
        blame(std::move(blame)) {}

  const Tensor& elements(std::string_view operation) const override { throw_escaped(operation); }
  [[noreturn]] void throw_escaped(std::string_view /*operation*/) const override {
    throw Error(blame.message);
  }
  /// Only printing asks for it.
  std::string_view adjective() const override { throw_escaped("print"); }

  Tensor value;
  Tensor bad;  ///< Marks the elements that an operation spoiled, as opposed to a constant.
  Blame blame;
};

class Examination {
 public:
  Examination() { is_examining = true; }
  Examination(const Examination&) = delete;
  Examination& operator=(const Examination&) = delete;
  ~Examination() { is_examining = false; }

 private:
  StackScope unseen_{nullptr};
};

const Blamed* blamed(const Tensor& x) { return abstract_value<Blamed>(x, kChecker); }

Tensor make_blamed(const Tensor& value, const Tensor& bad, const Blame& blame) {
  Tensor result = make_abstract(value.spec(), std::make_unique<Blamed>(value, bad, blame));
  // A loop or a branch hands its results out through `make_alias`, which reads these.
  set_strides(result.impl(), contiguous_strides(value.shape()));
  return result;
}

/// `x` under a new identity, even if it is blamed or is an alias of one that is.
Tensor renewed(const Tensor& x) {
  const TensorImpl& source = x.impl().kind == TensorImpl::Kind::view ? *x.impl().base : x.impl();
  if (source.kind != TensorImpl::Kind::abstract)
    return is_borrowed(x) ? copy_now(x) : make_alias(x);
  const auto& stand_in = static_cast<const AbstractValue&>(*source.attachment);
  if (stand_in.interpreter != kChecker) stand_in.throw_escaped("check_numerics");
  const auto& found = static_cast<const Blamed&>(stand_in);
  return make_blamed(found.value, found.bad, found.blame);
}

bool has_any(const Tensor& marks) { return static_cast<bool>(any(marks)); }

Blame blame_on(const Operation& operation, bool gave_nan) {
  std::string message =
      text("check_numerics: {} gave {}", operation.primitive.name, gave_nan ? "NaN" : "infinity");
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    message += text("{}{}", i == 0 ? " from " : ", ", operation.inputs[i].spec());
  }
  if (!current_scope().empty()) message += text(R"( in scope "{}")", scope_name(current_scope()));
  if (running_function != nullptr) message += text(R"( in function "{}")", *running_function);
  return {++blames_made, message};
}

/// Marks the elements of `output` that no input accounts for: a NaN where no input had one, or an
/// infinity where all were finite.
Tensor newly_spoiled(const Operation& plain, const Tensor& output) {
  const bool is_elementwise = plain.primitive.family == Family::elementwise;
  Tensor nan = isnan(output), infinite = isinf(output);
  for (const Tensor& input : plain.inputs) {
    if (!is_floating(input.dtype())) continue;
    const Tensor is_number = !isnan(input), is_finite = isfinite(input);
    nan = nan & (is_elementwise ? is_number : all(is_number));
    infinite = infinite & (is_elementwise ? is_finite : all(is_finite));
  }
  return nan | infinite;
}

/// Marks the elements of the output that the bad ones of an input can have reached.
Tensor reach_of(const Operation& plain, size_t input, const Tensor& bad) {
  const Primitive& primitive = plain.primitive;
  if (primitive.is(kSelect)) return bad & (input == 1 ? plain.inputs[0] : !plain.inputs[0]);
  if (primitive.family == Family::elementwise) return bad;
  if (primitive.view != nullptr) return bind(primitive, bad, plain.attributes);
  return any(bad);
}

/// `plain` is `given` with the values behind its blamed inputs.
Tensor examined(const Operation& given, const Operation& plain, const Tensor& output) {
  if (!is_floating(output.dtype())) return output;
  const Examination examination;
  const Tensor not_finite = !isfinite(output);
  if (!has_any(not_finite)) return output;

  std::optional<Blame> blame;
  Tensor bad = newly_spoiled(plain, output);
  if (has_any(bad)) blame = blame_on(plain, has_any(bad & isnan(output)));
  for (size_t i = 0; i < given.inputs.size(); ++i) {
    const Blamed* input = blamed(given.inputs[i]);
    if (input == nullptr) continue;
    const Tensor reached = not_finite & reach_of(plain, i, input->bad);
    if (!has_any(reached)) continue;
    bad = bad | reached;
    if (!blame || input->blame.number < blame->number) blame = input->blame;
  }
  return blame ? make_blamed(output, bad, *blame) : output;
}

void evaluate_pure(const Operation& given, Outputs outputs) {
  Tensors values;
  for (const Tensor& x : given.inputs)
    values.push_back(blamed(x) != nullptr ? blamed(x)->value : x);
  const Operation plain{given.primitive, values, given.attributes};
  evaluate_unwatched(plain, outputs);
  for (Tensor& output : outputs) output = examined(given, plain, output);
}

/// A loop, a branch or the call of a traced function.
bool runs_graph(const Operation& operation) {
  const Primitive& primitive = operation.primitive;
  const bool is_call = primitive.has_effects && primitive.linearize != nullptr;
  return is_call || !graphs_of(operation.attributes).empty();
}

void evaluate_checked(const Operation& operation, Outputs outputs) {
  const auto& [primitive, inputs, attributes] = operation;
  // While a graph is made or simplified, only constants are evaluated.
  if (is_examining || Tracer::exists() || primitive.is(kRead)) {
    evaluate_unwatched(operation, outputs);
  } else if (runs_graph(operation)) {
    // The operations inside see the blamed inputs, and are checked in turn.
    primitive.evaluate(operation, outputs);
    for (Tensor& output : outputs) output = renewed(output);
  } else if (primitive.is(kAssign)) {
    // `assign_add` and its kin run their kernel themselves, unseen.
    const Variable& variable = attributes.payload_as<VariablePayload>().variable;
    const Tensor before = has_value(variable) ? variable.value() : Tensor();
    require_blameless(Tensors{assigned_value(operation, before)});
    evaluate_unwatched(operation, outputs);
  } else {
    if (primitive.has_effects) require_blameless(inputs);
    evaluate_pure(operation, outputs);
  }
}

const bool kFollowsEnvironment = [] {
  const char* setting = std::getenv("REEL_CHECK_NUMERICS");
  if (setting != nullptr && std::string_view(setting) == "1") set_check_numerics(true);
  return true;
}();

}  // namespace

void set_check_numerics(bool check) { evaluation_watcher = check ? evaluate_checked : nullptr; }

void run_checked(const GraphData& graph, Inputs inputs, std::span<const Variable> variables,
                 Outputs outputs) {
  const InFunction function(graph.name);
  std::ranges::transform(replay(graph, inputs, variables), outputs.begin(), renewed);
}

void require_blameless(Inputs tensors) {
  const Blamed* first = nullptr;
  for (const Tensor& tensor : tensors) {
    const Blamed* found = blamed(tensor);
    if (found != nullptr && (first == nullptr || found->blame.number < first->blame.number)) {
      first = found;
    }
  }
  if (first != nullptr) throw Error(first->blame.message);
}

InFunction::InFunction(const std::string& name) : outer_(std::exchange(running_function, &name)) {}

InFunction::~InFunction() { running_function = outer_; }

}  // namespace reel
