#include "autograd/forward.h"

#include <algorithm>
#include <vector>

#include "lib/core/fail.h"

namespace reel {
namespace {

struct Dual final : AbstractValue {
  Dual(uint64_t interpreter, Tensor primal, Tensor tangent)
      : AbstractValue(interpreter), primal(std::move(primal)), tangent(std::move(tangent)) {}

  const Tensor& elements(std::string_view /*operation*/) const override { return primal; }

  [[noreturn]] void throw_escaped(std::string_view operation) const override {
    fail("{}: this tensor escaped from a jvp; return it from the function instead", operation);
  }

  std::string_view adjective() const override { return "dual"; }

  Tensor primal, tangent;
};

}  // namespace

Tensor ForwardMode::dual(const Tensor& primal, const Tensor& tangent) const {
  if (!tangent.defined() || !is_floating(primal.dtype())) return primal;
  return make_abstract(primal.spec(), std::make_unique<Dual>(serial, primal, tangent));
}

const Tensor& ForwardMode::primal_of(const Tensor& x) const {
  const auto* value = abstract_value<Dual>(x, serial);
  return value != nullptr ? value->primal : x;
}

Tensor ForwardMode::tangent_of(const Tensor& x) const {
  const auto* value = abstract_value<Dual>(x, serial);
  return value != nullptr ? value->tangent : Tensor();
}

void ForwardMode::apply(const Operation& operation, Outputs outputs) {
  const auto is_dual = [&](const Tensor& x) { return abstract_value<Dual>(x, serial) != nullptr; };
  if (std::ranges::none_of(operation.inputs, is_dual)) {
    bind(operation, outputs);
    return;
  }
  std::vector<Tensor> primals, tangents, results(outputs.size());
  for (const Tensor& input : operation.inputs) {
    primals.push_back(primal_of(input));
    tangents.push_back(tangent_of(input));
  }
  const Primitive& primitive = operation.primitive;
  const Operation plain{primitive, primals, operation.attributes};
  if (primitive.push_forward != nullptr) {
    primitive.push_forward(plain, tangents, outputs, results);
  } else {
    bind(plain, outputs);
    if (primitive.jvp != nullptr) primitive.jvp(plain, outputs, tangents, results);
  }
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = dual(outputs[i], results[i]);
}

}  // namespace reel
