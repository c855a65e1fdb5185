#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/reel.h"
#include "tests/ops/table/row.h"

namespace reel::table {
namespace {

using In = const Tensor&;
using Group = std::vector<Real>;
using Fold = std::function<Real(const Group&)>;

/// The elements that agree with `index` on all axes but `axes`, in row-major order.
Group group_at(const Values& x, const Sizes& axes, Index index) {
  Sizes sizes;
  for (const int64_t axis : axes) sizes.push_back(x.shape[axis]);
  return tabulate(sizes,
                  [&](const Index& inner) {
                    for (size_t i = 0; i < axes.size(); ++i) index[axes[i]] = inner[i];
                    return x[index];
                  })
      .elements;
}

Values reduced(const Values& x, const Sizes& axes, bool keep, const Fold& fold) {
  Sizes shape = x.shape;
  for (const int64_t axis : axes) shape[axis] = 1;
  Values result =
      tabulate(shape, [&](const Index& index) { return fold(group_at(x, axes, index)); });
  for (size_t i = axes.size(); !keep && i-- > 0;)
    result.shape.erase(result.shape.begin() + axes[i]);
  return result;
}

/// The ways to call one reduction.
struct Calls {
  using AlongAxes = Tensor(In, const detail::Axes&, detail::KeepDims);
  using AlongAxis = Tensor(In, detail::Axis, detail::KeepDims);

  Calls(Tensor (*of_all)(In), AlongAxes* of_axes, AlongAxis* of_axis = nullptr)
      : whole(of_all), along_axes(of_axes), along_axis(of_axis) {}

  template <class Options>
  Calls(const Options& options, Tensor (*of_all)(In, const Options&),
        Tensor (*of_axes)(In, const detail::Axes&, detail::KeepDims, const Options&))
      : whole([=](In x) { return of_all(x, options); }),
        along_axes([=](In x, const detail::Axes& axes, detail::KeepDims keep) {
          return of_axes(x, axes, keep, options);
        }) {}

  std::function<Tensor(In)> whole;
  std::function<AlongAxes> along_axes;
  AlongAxis* along_axis = nullptr;
};

/// Adds a row for each form of the reduction, with the other fields from `base`.
void add_forms(Rows& rows, const Row& base, const Calls& calls, const Fold& fold) {
  Row& whole = rows.emplace_back(base);
  whole.apply = [=](const Tensors& x) { return calls.whole(x[0]); };
  whole.reference = [=](const Arguments& x) {
    return tabulate({}, [&](const Index&) { return fold(x[0].elements); });
  };
  whole.shapes = {{{kN}}, {{3, kN}}, {{}}};

  const auto add_form = [&](const std::string& suffix, const Sizes& axes, bool keep,
                            std::vector<std::vector<Sizes>> shapes) {
    Row& row = rows.emplace_back(base);
    row.name += suffix;
    row.apply = [=](const Tensors& x) {
      const detail::KeepDims option = keep ? keepdims : detail::KeepDims{};
      return calls.along_axes != nullptr ? calls.along_axes(x[0], axes, option)
                                         : calls.along_axis(x[0], axes[0], option);
    };
    row.reference = [=](const Arguments& x) { return reduced(x[0], axes, keep, fold); };
    row.shapes = std::move(shapes);
  };
  add_form(" along axis 0", {0}, false, {{{kN, 3}}, {{5, kN}}});
  add_form(" along axis 1, kept", {1}, true, {{{3, kN}}, {{kN, 5}}, {{2, 6, kN}}});
  if (calls.along_axes != nullptr) add_form(" along axes 0 and 2", {0, 2}, false, {{{2, 3, kN}}});
}

Real total(const Group& x) { return std::accumulate(x.begin(), x.end(), 0.0L); }
Real average(const Group& x) { return total(x) / std::ssize(x); }

Real wrapped_total(const Group& x) {
  uint64_t result = 0;
  for (const Real value : x) result += bits(value);
  return result;
}

Real variance(Group x) {
  const Real center = average(x);
  for (Real& value : x) value = (value - center) * (value - center);
  return average(x);
}

Real log_total_exp(Group x) {
  for (Real& value : x) value = std::exp(value);
  return std::log(total(x));
}

template <bool kLargest>
Real place_of_extreme(const Group& x) {
  auto found = std::ranges::find_if(x, [](Real value) { return std::isnan(value); });
  if (found == x.end())
    found = kLargest ? std::ranges::max_element(x) : std::ranges::min_element(x);
  return found - x.begin();
}

template <bool kLargest>
Real extreme(const Group& x) {
  return x[static_cast<size_t>(place_of_extreme<kLargest>(x))];
}

/// A row in which each element depends on itself and its group along `axis`.
Row normalization(const std::string& name, Tensor (*apply)(In), int64_t axis,
                  Real (*formula)(Real, const Group&)) {
  return {.name = name,
          .apply = [=](const Tensors& x) { return apply(x[0]); },
          .reference =
              [=](const Arguments& x) {
                return tabulate(x[0].shape, [&](const Index& index) {
                  return formula(x[0][index], group_at(x[0], {axis}, index));
                });
              },
          .shapes = {{{3, kN}}, {{kN, 5}}},
          .dtypes = kFloats,
          .accuracy = {.ulps = 8, .scale = 1},
          .edges = Edges::none};
}

Real share(Real x, const Group& group) { return std::exp(x - log_total_exp(group)); }
Real log_share(Real x, const Group& group) { return x - log_total_exp(group); }

Real standardized(Real x, const Group& group) {
  return (x - average(group)) / std::sqrt(variance(group) + 1e-5L);
}

Rows normalization_rows() {
  return {
      normalization(
          "softmax", [](In x) { return softmax(x); }, 1, share),
      normalization(
          "softmax along axis 0", [](In x) { return softmax(x, 0); }, 0, share),
      normalization(
          "log_softmax", [](In x) { return log_softmax(x); }, 1, log_share),
      normalization(
          "log_softmax along axis 0", [](In x) { return log_softmax(x, 0); }, 0, log_share),
      normalization(
          "layer_norm", [](In x) { return layer_norm(x); }, 1, standardized),
      {.name = "layer_norm with weight and bias",
       .apply = [](const Tensors& x) { return layer_norm(x[0], x[1], x[2]); },
       .reference =
           [](const Arguments& x) {
             return tabulate(x[0].shape, [&](const Index& i) {
               return (standardized(x[0][i], group_at(x[0], {1}, i)) * x[1][i]) + x[2][i];
             });
           },
       .shapes = {{{3, kN}, {kN}, {kN}}, {{kN, 5}, {5}, {5}}},
       .dtypes = kFloats,
       .accuracy = {.ulps = 8, .scale = 4},
       .edges = Edges::none},
  };
}

void add_products(Rows& rows) {
  const auto product = [](const Group& x) {
    return std::accumulate(x.begin(), x.end(), 1.0L, std::multiplies());
  };
  const auto wrapped_product = [](const Group& x) {
    uint64_t result = 1;
    for (const Real value : x) result *= bits(value);
    return result;
  };
  // Factors near 1 or -1 keep long products in range. Each adds a rounding.
  const Domain near_one{-1.25, 1.25, {}, [](Real x) { return std::abs(x) > 0.75; }};
  add_forms(rows, {.name = "prod", .domains = {near_one}, .dtypes = kFloats, .accuracy = {32}},
            {prod, prod}, product);
  add_forms(rows, {.name = "prod of integers", .dtypes = kIntegers | kBool, .result = total_dtype},
            {prod, prod}, wrapped_product);
}

Fold norm_of_order(Real order) {
  return [=](Group x) {
    for (Real& value : x) value = std::pow(std::abs(value), std::isinf(order) ? 1 : order);
    if (std::isinf(order)) return x.empty() ? 0 : extreme<true>(x);
    return std::pow(total(x), 1 / order);
  };
}

void add_spreads(Rows& rows) {
  const auto spread = [](const std::string& name, Real scale) {
    return Row{.name = name,
               .dtypes = kFloats | DTypes{bool_, int8},
               .result = floating_dtype,
               .accuracy = {8, scale}};
  };
  const auto of_sample = [](const Group& x) { return variance(x) * x.size() / (x.size() - 1); };
  const auto deviation = [](const Group& x) { return std::sqrt(variance(x)); };
  add_forms(rows, spread("var", 1), {VarianceOptions{}, var, var}, variance);
  add_forms(rows, spread("var of a sample", 1), {VarianceOptions{.ddof = 1}, var, var}, of_sample);
  add_forms(rows, spread("stddev", 1), {VarianceOptions{}, stddev, stddev}, deviation);
  add_forms(rows, spread("norm", 0), {NormOptions{}, norm, norm}, norm_of_order(2));
  add_forms(rows, spread("norm of order 1", 0), {NormOptions{.ord = 1}, norm, norm},
            norm_of_order(1));
  add_forms(rows, spread("norm of order 3", 0), {NormOptions{.ord = 3}, norm, norm},
            norm_of_order(3));
  add_forms(rows, spread("norm of order inf", 0), {NormOptions{.ord = INFINITY}, norm, norm},
            norm_of_order(INFINITY));
}

}  // namespace

Rows reduction_rows() {
  const auto nonzero = [](Real x) { return x != 0; };
  const DTypes small = kFloats | DTypes{bool_, int8};
  Rows rows = normalization_rows();
  add_forms(rows, {.name = "sum", .dtypes = kFloats, .accuracy = {4, 16}}, {sum, sum}, total);
  add_forms(rows, {.name = "sum of integers", .dtypes = kIntegers | kBool, .result = total_dtype},
            {sum, sum}, wrapped_total);
  add_forms(rows, {.name = "mean", .dtypes = small, .result = floating_dtype, .accuracy = {4, 1}},
            {mean, mean}, average);
  add_products(rows);
  add_spreads(rows);
  add_forms(rows, {.name = "logsumexp", .dtypes = kFloats, .accuracy = {4, 1}},
            {logsumexp, logsumexp}, log_total_exp);
  add_forms(rows, {.name = "max", .least_size = 1}, {max, max}, extreme<true>);
  add_forms(rows, {.name = "min", .least_size = 1}, {min, min}, extreme<false>);
  add_forms(rows, {.name = "argmax", .result = always<int64>, .least_size = 1},
            {argmax, nullptr, argmax}, place_of_extreme<true>);
  add_forms(rows, {.name = "argmin", .result = always<int64>, .least_size = 1},
            {argmin, nullptr, argmin}, place_of_extreme<false>);
  add_forms(rows, {.name = "any", .domains = {{-1, 0}}, .result = always<bool_>}, {any, any},
            [=](const Group& x) { return std::ranges::any_of(x, nonzero); });
  add_forms(rows, {.name = "all", .result = always<bool_>}, {all, all},
            [=](const Group& x) { return std::ranges::all_of(x, nonzero); });
  return rows;
}

}  // namespace reel::table
