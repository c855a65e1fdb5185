// What all elementwise primitives share. The author of one gives its name and its partial
// derivatives; its shape, both modes of differentiation and batching follow from here.
#pragma once

#include <string_view>

#include "lib/ir/interpreter.h"
#include "lib/ir/primitive.h"
#include "lib/ops/promotion.h"

namespace reel {

/// With no derivative. The output has the dtype of the last input.
Rules elementwise_rules(std::string_view name);

/// With no derivative, and a bool output.
Rules comparison_rules(std::string_view name);

Rules differentiable_rules(std::string_view name, decltype(Rules::partial) partial, Keeps first,
                           Keeps second = kKeepsNothing, Keeps rest = kKeepsNothing);

// A partial derivative is a factor that broadcasts, a bool mask, or the integer 1 or -1. Its lambda
// captures nothing, and may read only what `keeps` names.

/// `derivative(x, y)`, where y is the output.
template <class Derivative>
Rules unary(std::string_view name, Keeps keeps, Derivative /*derivative*/) {
  const auto partial = [](Inputs inputs, const Tensor& y, size_t) -> Tensor {
    return Derivative{}(inputs[0], y);
  };
  return differentiable_rules(name, partial, keeps);
}

/// `by_a(a, b, y)` and `by_b(a, b, y)`, where y is the output.
template <class ByA, class ByB>
Rules binary(std::string_view name, Keeps a_keeps, ByA /*by_a*/, Keeps b_keeps, ByB /*by_b*/) {
  const auto partial = [](Inputs inputs, const Tensor& y, size_t input) -> Tensor {
    if (input == 0) return ByA{}(inputs[0], inputs[1], y);
    return ByB{}(inputs[0], inputs[1], y);
  };
  return differentiable_rules(name, partial, a_keeps, b_keeps);
}

/// Zero where `g` is zero, and otherwise `g * d`.
Tensor scale(const Tensor& g, const Tensor& d);

/// The cotangent or tangent `g` times a partial derivative.
Tensor apply_partial(const Tensor& g, const Tensor& partial);

/// For a composite, so that the error names it and not one of its parts.
void require_broadcast(std::string_view operation, Inputs inputs);

/// Which dtypes an operation computes in.
enum class Domain : uint8_t {
  any,
  numbers,  ///< Refuses bool.
  floats,   ///< Makes floats of integers and bool.
  bits,     ///< Refuses floats.
  integers,
};

/// Promotes the arguments into `domain`, and binds.
Tensor apply(const Primitive& primitive, Domain domain, const Tensor& x);
Tensor apply(const Primitive& primitive, Domain domain, const Tensor& a, const Tensor& b);

}  // namespace reel
