#include <cmath>
#include <numbers>

#include "reel/reel.h"
#include "tests/ops/table/elementwise.h"
#include "tests/support/exact.h"

namespace reel::table {
namespace {

using In = const Tensor&;

/// Within 4 ulp, with ordinary arguments from `domain`.
Options within(const Domain& domain) {
  return {.dtypes = kFloats | DTypes{bool_, int8},
          .result = floating_dtype,
          .ulps = 4,
          .domains = {domain}};
}

/// Where terms cancel, the error is in the ulps of 1.
Row absolute(Row row) {
  row.accuracy.scale = 1;
  return row;
}

Row without_edges(Row row) {
  row.edges = Edges::none;
  return row;
}

Real log_total(Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  if (a == b) return a + std::numbers::ln2_v<Real>;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

Rows function_rows() {
  const Options anywhere = within({}), positive = within({0.25, 4}), inside = within({-0.9, 0.9});
  // Clear of the poles, near which finite differences fail.
  const Options between_poles = within({-2.8, -2.2});
  return {
      unary("sqrt", sqrt, sqrtl, positive),
      unary("rsqrt", rsqrt, exact::rsqrt, positive),
      unary("exp", exp, expl, anywhere),
      unary("exp2", exp2, exp2l, anywhere),
      unary("expm1", expm1, expm1l, anywhere),
      unary("log", log, logl, positive),
      unary("log2", log2, log2l, positive),
      unary("log10", log10, log10l, positive),
      unary("log1p", log1p, log1pl, inside),
      absolute(binary("logaddexp", logaddexp, log_total, anywhere)),
      unary("sigmoid", sigmoid, exact::sigmoid, anywhere),
      unary("sin", sin, sinl, anywhere),
      unary("cos", cos, cosl, anywhere),
      unary("tan", tan, tanl, within({-1.3, 1.3})),
      unary("asin", asin, asinl, inside),
      unary("acos", acos, acosl, inside),
      unary("atan", atan, atanl, anywhere),
      binary("atan2", atan2, atan2l, anywhere),
      binary("hypot", hypot, hypotl, anywhere),
      unary("sinh", sinh, sinhl, anywhere),
      unary("cosh", cosh, coshl, anywhere),
      unary("tanh", tanh, tanhl, anywhere),
      unary("asinh", asinh, asinhl, anywhere),
      unary("acosh", acosh, acoshl, within({1.25, 4})),
      unary("atanh", atanh, atanhl, inside),
      unary("erf", erf, erfl, anywhere),
      unary("erfc", erfc, erfcl, anywhere),
      unary("erfinv", erfinv, exact::erfinv, inside),
      unary("lgamma", lgamma, exact::lgamma, between_poles),
      absolute(unary("digamma", digamma, exact::digamma, between_poles)),
      unary(
          "polygamma", [](In x) { return polygamma(3, x); }, exact::third_polygamma,
          within({0.5, 30})),
  };
}

Rows activation_rows() {
  const auto by_normal = [](Real x) { return x * std::erfc(-x / std::sqrt(2.0L)) / 2; };
  const auto by_tanh = [](Real x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::acos(-1.0L)) * (x + (0.044715L * x * x * x)))) / 2;
  };
  const auto leaky = [](Real x) { return x > 0 ? x : 0.01L * x; };
  const auto exponential = [](Real x) { return x > 0 ? x : 1.5L * std::expm1(x); };
  const auto gated = [](Real x) { return x * exact::sigmoid(x); };
  const auto log_gate = [](Real x) { return -exact::softplus(-x); };
  const Options options = within({});
  return {
      absolute(unary(
          "gelu", [](In x) { return gelu(x); }, by_normal, options)),
      absolute(unary(
          "gelu by tanh", [](In x) { return gelu(x, {.approximate = true}); }, by_tanh, options)),
      unary(
          "leaky_relu", [](In x) { return leaky_relu(x); }, leaky, options),
      unary(
          "elu", [](In x) { return elu(x, {.alpha = 1.5}); }, exponential, options),
      // A subnormal gate has few digits.
      without_edges(unary("silu", silu, gated, options)),
      unary("softplus", softplus, exact::softplus, options),
      unary("log_sigmoid", log_sigmoid, log_gate, options),
  };
}

}  // namespace

Rows elementary_rows() {
  Rows rows = function_rows();
  for (const Row& row : activation_rows()) rows.push_back(row);
  return rows;
}

}  // namespace reel::table
