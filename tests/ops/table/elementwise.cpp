#include "tests/ops/table/elementwise.h"

#include <algorithm>
#include <cmath>

#include "reel/reel.h"

namespace reel::table {
namespace {

using In = const Tensor&;

using Formula = std::function<Real(const std::vector<Real>&)>;

Row elementwise(const std::string& name, std::function<Tensor(const Tensors&)> apply,
                const Formula& formula, std::vector<std::vector<Sizes>> shapes,
                const Options& options) {
  const auto reference = [formula](const Arguments& arguments) {
    Sizes shape;
    for (const Values& values : arguments) shape = broadcast_sizes(shape, values.shape);
    std::vector<Real> x(arguments.size());
    return tabulate(shape, [&](const Index& index) {
      for (size_t i = 0; i < x.size(); ++i) x[i] = arguments[i][index];
      return formula(x);
    });
  };
  return {.name = name,
          .apply = std::move(apply),
          .reference = reference,
          .shapes = std::move(shapes),
          .domains = options.domains,
          .dtypes = options.dtypes,
          .result = options.result,
          .accuracy = {options.ulps},
          .edges = Edges::crossed};
}

Row ternary(const std::string& name, Tensor (*apply)(In, In, In), Real (*formula)(Real, Real, Real),
            const Options& options = {}) {
  return elementwise(
      name, [=](const Tensors& x) { return apply(x[0], x[1], x[2]); },
      [=](const std::vector<Real>& x) { return formula(x[0], x[1], x[2]); },
      {{{kN}, {kN}, {kN}}, {{kN}, {}, {}}, {{}, {kN}, {}}, {{3, 1}, {kN}, {3, kN}}, {{}, {}, {}}},
      options);
}

const Domain kPositive{.low = 0.25, .high = 4};
const Domain kNonzero{.admits = [](Real x) { return x != 0; }};
const Domain kShiftCount{.low = 0, .high = 7};

/// As Python's `%`, whose result takes the divisor's sign.
Real floored_remainder(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0L, b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

Real floored_quotient(Real a, Real b) {
  if (b == 0) return a / b;
  const Real truncated = std::fmod(a, b);
  const Real whole = std::nearbyint((a - truncated) / b);
  return truncated != 0 && (truncated < 0) != (b < 0) ? whole - 1 : whole;
}

Real wrapped_power(Real base, Real exponent) {
  uint64_t result = 1;
  for (int bit = 63; bit >= 0; --bit) {
    result *= result * ((bits(exponent) >> bit & 1) != 0 ? bits(base) : 1);
  }
  return result;
}

Real clipped(Real x, Real low, Real high) {
  if (std::isnan(x) || std::isnan(low) || std::isnan(high)) return NAN;
  return std::min(std::max(x, low), high);
}

Rows arithmetic_rows() {
  const Options rounded{.dtypes = kFloats, .ulps = 0.501};
  const Options integers{.dtypes = kIntegers};
  const Options division{.dtypes = kIntegers, .domains = {{-20, 20}, kNonzero}};
  const Domain natural{.low = 0, .high = 9, .admits = [](Real x) { return x >= 0; }};
  return {
      binary("add", add, std::plus(), {.dtypes = kFloats | kBool}),
      binary(
          "add integers", add, [](Real a, Real b) { return bits(a) + bits(b); }, integers),
      binary("subtract", subtract, std::minus(), {.dtypes = kFloats}),
      binary(
          "subtract integers", subtract, [](Real a, Real b) { return bits(a) - bits(b); },
          integers),
      binary("multiply", multiply, std::multiplies(), rounded),
      binary("multiply integers", multiply, [](Real a, Real b) { return bits(a) * bits(b); },
             {.dtypes = kIntegers | kBool}),
      binary("divide", divide, std::divides(),
             {.dtypes = kFloats, .ulps = 0.501, .domains = {{}, kPositive}}),
      binary("divide integers", divide, std::divides(),
             {.dtypes = kIntegers | kBool, .result = floating_dtype, .ulps = 2}),
      binary("floor_divide", floor_divide, floored_quotient, {.dtypes = kFloats, .ulps = 1}),
      binary("floor_divide integers", floor_divide, floored_quotient, division),
      binary("remainder", remainder, floored_remainder, {.dtypes = kFloats}),
      binary("remainder integers", remainder, floored_remainder, division),
      binary("pow", pow, powl, {.dtypes = kFloats, .ulps = 4, .domains = {kPositive}}),
      binary("pow integers", pow, wrapped_power, {.dtypes = kIntegers, .domains = {{}, natural}}),
      unary(
          "pow by 3", [](In x) { return pow(x, 3); }, [](Real x) { return x * x * x; },
          {.dtypes = kFloats, .ulps = 4}),
      unary(
          "square", square, [](Real x) { return x * x; }, rounded),
      unary(
          "square integers", square, [](Real x) { return bits(x) * bits(x); }, integers),
      unary("negative", negative, std::negate(), {.dtypes = kNumbers}),
      unary("abs", abs, fabsl),
      unary("relu", relu, [](Real x) { return x < 0 ? 0 : x; }),
      binary("maximum", maximum, [](Real a, Real b) { return a > b || std::isnan(a) ? a : b; }),
      binary("minimum", minimum, [](Real a, Real b) { return a < b || std::isnan(a) ? a : b; }),
      ternary("clip", clip, clipped),
  };
}

bool is_close(Real a, Real b) {
  return a == b || (std::isfinite(a - b) && std::abs(a - b) <= 0.25L + (std::abs(b) / 2));
}

Values all_within_four(const Arguments& x) {
  const Values far = tabulate(x[0].shape, [&](const Index& i) {
    return x[0][i] != x[1][i] && !(std::abs(x[0][i] - x[1][i]) <= 4);
  });
  return {{}, {std::ranges::count(far.elements, 1) == 0 ? 1.0L : 0.0L}};
}

Rows piecewise_rows() {
  const auto sign_of = [](Real x) -> Real { return std::isnan(x) ? x : (x > 0) - (x < 0); };
  const auto between = [](Real a, Real b, Real weight) { return a + (weight * (b - a)); };
  const auto made_finite = [](Real x) {
    return std::isnan(x) ? 0 : std::clamp(x, lowest(float64), highest(float64));
  };
  const auto replace = [](In x) { return nan_to_num(x, {.nan = 1, .posinf = 2, .neginf = 3}); };
  const auto replaced = [](Real x) { return std::isnan(x) ? 1 : std::isinf(x) ? 2 + (x < 0) : x; };
  const auto compare = [](In a, In b) { return isclose(a, b, {.rtol = 0.5, .atol = 0.25}); };
  Row interpolation = ternary("lerp", lerp, between, {.dtypes = kFloats});
  interpolation.accuracy = {.ulps = 4, .scale = 16};
  interpolation.edges = Edges::none;
  return {
      unary("floor", floor, floorl),
      unary("ceil", ceil, ceill),
      unary("trunc", trunc, truncl),
      unary("round", round, nearbyintl),
      unary("sign", sign, sign_of),
      interpolation,
      unary("nan_to_num", [](In x) { return nan_to_num(x); }, made_finite, {.dtypes = {float64}}),
      unary("nan_to_num with values", replace, replaced),
      binary("isclose", compare, is_close, {.result = always<bool_>}),
      {.name = "allclose",
       .apply = [](const Tensors& x) { return allclose(x[0], x[1], {.rtol = 0, .atol = 4}); },
       .reference = all_within_four,
       .shapes = {{{kN}, {kN}}, {{2, kN}, {}}},
       .dtypes = kFloats,
       .result = always<bool_>},
  };
}

Rows logic_rows() {
  const Options test{.result = always<bool_>};
  const Options bitwise{.dtypes = kIntegers | kBool};
  const Options shift{.dtypes = kIntegers, .domains = {{-100, 100}, kShiftCount}};
  const auto shifted_left = [](Real x, Real count) {
    return count < 0 || count >= 64 ? 0 : bits(x) << bits(count);
  };
  const auto shifted_right = [](Real x, Real count) {
    return std::floor(x / std::exp2(count < 0 || count > 64 ? 64 : count));
  };
  return {
      binary("equal", equal, std::equal_to(), test),
      binary("not_equal", not_equal, std::not_equal_to(), test),
      binary("less", less, std::less(), test),
      binary("less_equal", less_equal, std::less_equal(), test),
      binary("greater", greater, std::greater(), test),
      binary("greater_equal", greater_equal, std::greater_equal(), test),
      unary(
          "isnan", isnan, [](Real x) { return std::isnan(x); }, test),
      unary(
          "isinf", isinf, [](Real x) { return std::isinf(x); }, test),
      unary(
          "isfinite", isfinite, [](Real x) { return std::isfinite(x); }, test),
      binary(
          "logical_and", logical_and, [](Real a, Real b) { return a != 0 && b != 0; }, test),
      binary(
          "logical_or", logical_or, [](Real a, Real b) { return a != 0 || b != 0; }, test),
      binary(
          "logical_xor", logical_xor, [](Real a, Real b) { return (a != 0) != (b != 0); }, test),
      unary(
          "logical_not", logical_not, [](Real x) { return x == 0; }, test),
      binary(
          "bitwise_and", bitwise_and, [](Real a, Real b) { return bits(a) & bits(b); }, bitwise),
      binary(
          "bitwise_or", bitwise_or, [](Real a, Real b) { return bits(a) | bits(b); }, bitwise),
      binary(
          "bitwise_xor", bitwise_xor, [](Real a, Real b) { return bits(a) ^ bits(b); }, bitwise),
      unary("bitwise_not", bitwise_not, [](Real x) { return ~bits(x); }, {.dtypes = kIntegers}),
      unary("bitwise_not bool", bitwise_not, [](Real x) { return 1 - x; }, {.dtypes = kBool}),
      binary("left_shift", left_shift, shifted_left, shift),
      binary("right_shift", right_shift, shifted_right, shift),
      ternary("where", where, [](Real condition, Real a, Real b) { return condition != 0 ? a : b; },
              {.domains = {{0, 1, bool_}}}),
  };
}

Rows conversion_rows() {
  Rows rows = {unary("copy", copy, std::identity())};
  for (const DType to : kEveryDType) {
    const std::string name = "cast to " + to_string(to);
    const auto apply = [to](In x) { return cast(x, to); };
    const auto result = [to](DType) { return to; };
    const auto saturated = [to](Real x) {
      return std::isnan(x) ? 0 : std::clamp(std::trunc(x), lowest(to), highest(to));
    };
    if (is_integer(to)) {
      rows.push_back(unary(name, apply, std::identity(), {kIntegers | kBool, result}));
      rows.push_back(unary(name + " from floats", apply, saturated, {kFloats, result}));
    } else {
      rows.push_back(unary(name, apply, std::identity(), {kEveryDType, result}));
      rows.back().differentiable = to == float64;
    }
  }
  return rows;
}

}  // namespace

Row unary(const std::string& name, const std::function<Tensor(In)>& apply,
          const std::function<Real(Real)>& formula, const Options& options) {
  return elementwise(
      name, [=](const Tensors& x) { return apply(x[0]); },
      [=](const std::vector<Real>& x) { return formula(x[0]); }, {{{kN}}, {{3, kN}}, {{}}},
      options);
}

Row binary(const std::string& name, Tensor (*apply)(In, In),
           const std::function<Real(Real, Real)>& formula, const Options& options) {
  return elementwise(
      name, [=](const Tensors& x) { return apply(x[0], x[1]); },
      [=](const std::vector<Real>& x) { return formula(x[0], x[1]); },
      {{{kN}, {kN}},
       {{kN}, {}},
       {{}, {kN}},
       {{3, kN}, {kN}},
       {{kN, 1}, {kN, 4}},
       {{2, 1, kN}, {3, 1}},
       {{}, {}}},
      options);
}

Rows elementwise_rows() {
  Rows rows;
  for (const Rows& group : {arithmetic_rows(), piecewise_rows(), logic_rows(), conversion_rows()}) {
    rows.insert(rows.end(), group.begin(), group.end());
  }
  return rows;
}

}  // namespace reel::table
