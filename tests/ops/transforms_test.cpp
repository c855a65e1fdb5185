// Every row of the table under forward mode, second derivatives and vmap.
#include <algorithm>

#include "reel/reel.h"
#include "tests/ops/table/cases.h"
#include "tests/support/testing.h"

namespace reel::table {
namespace {

using In = const Tensor&;
using Curve = std::function<Tensor(In)>;

constexpr double kStep = 0x1p-17;

/// The row's result as all its floating arguments move along uneven directions.
Curve curve_through(const Row& row, const Arguments& arguments) {
  return [&row, start = to_tensors(arguments), moving = floating_arguments(arguments)](In t) {
    Tensors x = start;
    for (const size_t i : moving) x[i] += t * to_tensor(weights_like(x[i])) / (1 + i);
    return row.apply(x);
  };
}

Curve forward_slope(const Curve& f) {
  return [f](In t) { return jvp(f, t, 1.0).second; };
}

/// Of a weighted sum of the result.
Curve reverse_slope(const Curve& f) {
  return grad([f](In t) {
    const Tensor y = f(t);
    return y * to_tensor(weights_like(y));
  });
}

void require_slope_of(const Curve& f, const Curve& slope, bool is_weighted) {
  const Tensor origin = zeros({}, float64);
  const Tensor difference = (f(origin + kStep) - f(origin - kStep)) / (2 * kStep);
  require_close(slope(origin),
                is_weighted ? sum(difference * to_tensor(weights_like(difference))) : difference,
                1e-5);
}

TEST_CASE("every operation's first and second derivatives match differences, in both modes") {
  for (const Row& row : all_rows()) {
    if (!has_gradients(row)) continue;
    DYNAMIC_SECTION(row.name) {
      for (const Arguments& arguments : ordinary_cases(row, float64, {0, 1, 4})) {
        if (floating_arguments(arguments).empty()) continue;
        INFO(describe(arguments));
        const Curve f = curve_through(row, arguments);
        // The mean of nothing is NaN everywhere, so it has no differences to compare with.
        if (!all(isfinite(f(zeros({}, float64))))) continue;
        for (const Curve& g : {f, forward_slope(f), reverse_slope(f)}) {
          require_slope_of(g, forward_slope(g), /*is_weighted=*/false);
          require_slope_of(g, reverse_slope(g), /*is_weighted=*/true);
        }
      }
    }
  }
}

/// Argument `i` differs by example if bit `i` of `mapped` is set.
void check_against_a_loop(const Row& row, const std::vector<Tensors>& examples, unsigned mapped,
                          bool traced) {
  CAPTURE(mapped, traced);
  const auto with = [&](const Tensors& varying) {
    Tensors x = examples[0];
    auto next = varying.begin();
    for (size_t i = 0; i < x.size(); ++i) {
      if (((mapped >> i) & 1U) != 0) x[i] = *next++;
    }
    return row.apply(x);
  };
  Tensors stacked, looped;
  for (size_t i = 0; i < examples[0].size(); ++i) {
    Tensors column;
    for (const Tensors& example : examples) column.push_back(example[i]);
    if (((mapped >> i) & 1U) != 0) stacked.push_back(stack(column));
  }
  for (size_t n = 0; n < examples.size(); ++n) {
    looped.push_back(with(tree_map([&](In x) { return x[n]; }, stacked)));
  }
  require_close(traced ? function(vmap(with))(stacked) : vmap(with)(stacked), stack(looped), 1e-12);
}

TEST_CASE("every operation under vmap equals a loop over the examples") {
  for (const Row& row : all_rows()) {
    if (row.shapes[0].empty()) continue;
    DYNAMIC_SECTION(row.name) {
      const DType dtype = std::ranges::count(row.dtypes, float64) > 0 ? float64 : row.dtypes.back();
      for (const std::vector<Sizes>& shapes : row.shapes) {
        const unsigned all = (1U << shapes.size()) - 1;
        for (const int64_t size : {row.least_size, int64_t{5}}) {
          std::vector<Tensors> examples;
          for (const int seed : {0, 1, 2}) {
            examples.push_back(to_tensors(ordinary_case(row, dtype, shapes, size, seed)));
          }
          for (unsigned mapped = 1; mapped <= all; ++mapped) {
            check_against_a_loop(row, examples, mapped, /*traced=*/false);
          }
          if (&shapes == row.shapes.data() && size == 5)
            check_against_a_loop(row, examples, all, /*traced=*/true);
        }
      }
    }
  }
}

}  // namespace
}  // namespace reel::table
