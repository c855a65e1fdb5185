#include "lib/ir/sizes.h"

#include <fmt/args.h>

#include <algorithm>
#include <memory>

#include "lib/core/fail.h"
#include "lib/core/symbolic.h"
#include "lib/ir/interpreter.h"

namespace reel {
namespace {

/// No interpreter has this serial number.
constexpr uint64_t kNoInterpreter = 0;

struct Witness final : AbstractValue {
  explicit Witness(Dim size) : AbstractValue(kNoInterpreter), size(size) {}

  const Tensor& elements(std::string_view operation) const override { throw_escaped(operation); }

  [[noreturn]] void throw_escaped(std::string_view operation) const override {
    fail(
        "{}: the dynamic size {} escaped from the trace that it belongs to; take sizes from the "
        "function's own arguments",
        operation, size);
  }

  std::string_view adjective() const override { return "traced"; }

  Dim size;
};

}  // namespace

const Primitive kRequire = Rules{
    .name = "require",
    .infer = [](const Operation&, std::span<TensorSpec>) {},
    .evaluate =
        [](const Operation& operation, Outputs) {
          const auto& requirement = operation.attributes.payload_as<Requirement>();
          const Shape& dims = operation.attributes.dims;
          if (!requirement.holds(dims[0], dims[1])) requirement.raise(dims);
        },
    .can_fail = true,
};

void Requirement::raise(const Shape& dims) const {
  fmt::dynamic_format_arg_store<fmt::format_context> sizes;
  for (const Dim size : dims) sizes.push_back(to_string(size));
  const bool would_stretch = in_broadcast && (dims[0] == 1 || dims[1] == 1);
  fail("{}{}", fmt::vformat(pattern, sizes),
       would_stretch ? "; a dynamic size never broadcasts" : "");
}

std::string literal_pattern(std::string_view words) {
  std::string pattern;
  for (const char c : words) pattern.append(c == '{' || c == '}' ? 2 : 1, c);
  return pattern;
}

void record_requirement(Requirement requirement, const Shape& dims) {
  Interpreter* tracer = current_tracer();
  if (tracer == nullptr) return;
  const StackScope direct(tracer);
  const auto payload = std::make_shared<Requirement>(std::move(requirement));
  bind({kRequire, {}, {.dims = dims, .payload = payload}}, {});
}

bool meet_symbolic(std::string_view operation, Dim a, Dim b) {
  if (is_never_negative(a - b - 1) || is_never_negative(b - a - 1)) return false;
  const std::string pattern =
      literal_pattern(operation) +
      ": sizes that meet must be equal, got {0} and {1}; a dynamic size never broadcasts";
  record_requirement({Requirement::Relation::equal, pattern}, {a, b});
  return true;
}

bool meet(std::string_view operation, const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b,
                            [&](Dim left, Dim right) { return meet(operation, left, right); });
}

SizeBinding::SizeBinding(const GraphData& graph, Inputs inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    match(graph.spec(graph.inputs[i]).shape, inputs[i].shape());
  }
}

void SizeBinding::match(const Shape& pattern, const Shape& actual) {
  for (size_t axis = 0; axis < pattern.size(); ++axis) {
    const std::optional<int> number = symbol_number(pattern[axis]);
    if (!number) continue;
    sizes_.resize(std::max<size_t>(sizes_.size(), *number + 1));
    if (sizes_[*number]) continue;
    sizes_[*number] = actual[axis];
    changes_ = changes_ || actual[axis] != pattern[axis];
  }
}

Dim SizeBinding::operator()(Dim dim) const {
  if (!changes_) return dim;
  return substitute(dim, [&](int number) {
    return number < std::ssize(sizes_) ? sizes_[number].value_or(symbol(number)) : symbol(number);
  });
}

Shape SizeBinding::operator()(Shape shape) const {
  for (Dim& dim : shape) dim = (*this)(dim);
  return shape;
}

TensorSpec SizeBinding::operator()(TensorSpec spec) const {
  spec.shape = (*this)(std::move(spec.shape));
  return spec;
}

Tensor witness_of(Dim size) {
  const TensorSpec spec({size, 0}, bool_);
  return size.is_symbolic() ? make_abstract(spec, std::make_unique<Witness>(size)) : allocate(spec);
}

bool is_witness(const Tensor& tensor) {
  return abstract_value<Witness>(tensor, kNoInterpreter) != nullptr;
}

std::vector<bool> symbols_of(const GraphData& graph) {
  std::vector<bool> flags;
  for (const TensorSpec& spec : graph.values) mark_symbols(spec.shape, flags);
  for (const Node& node : graph.nodes) mark_symbols(node.attributes.dims, flags);
  return flags;
}

}  // namespace reel
