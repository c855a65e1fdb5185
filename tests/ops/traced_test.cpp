// Every row of the table, compiled, against the same code run eagerly.
#include <algorithm>

#include "reel/reel.h"
#include "tests/ops/table/cases.h"
#include "tests/support/testing.h"

namespace reel::table {
namespace {

void check_against_eager(const std::function<Tensor(const Tensors&)>& body,
                         const Arguments& arguments, Accuracy accuracy) {
  const Tensors inputs = to_tensors(arguments);
  auto traced = function([&](const Tensors& x) { return body(x); });
  // Each may be off by the row's accuracy, in opposite directions.
  accuracy.ulps *= 2;
  const std::string complaint =
      discrepancy(to_values(traced(inputs)), to_values(body(inputs)), accuracy);
  if (!complaint.empty()) FAIL(complaint << "\nfor\n" << describe(arguments));
  SUCCEED();
}

/// Compiling is slow, so only this dtype meets every shape.
DType main_dtype(const Row& row) {
  for (const DType dtype : {float32, int32}) {
    if (std::ranges::count(row.dtypes, dtype) > 0) return dtype;
  }
  return row.dtypes.back();
}

TEST_CASE("every operation compiles to its eager values around the vector width") {
  for (const Row& row : all_rows()) {
    DYNAMIC_SECTION(row.name) {
      for (const int64_t size : {1, 7, 8, 16, 17, 67}) {
        if (size < row.least_size) continue;
        check_against_eager(row.apply, ordinary_case(row, main_dtype(row), row.shapes[0], size),
                            row.accuracy);
      }
      for (const Arguments& arguments : ordinary_cases(row, main_dtype(row), {0, 33})) {
        check_against_eager(row.apply, arguments, row.accuracy);
      }
    }
  }
}

TEST_CASE("every operation compiles to its eager values in every dtype, at the edges") {
  for (const Row& row : all_rows()) {
    DYNAMIC_SECTION(row.name) {
      for (const DType dtype : row.dtypes) {
        const std::vector<Arguments> edges = edge_cases(row, dtype);
        check_against_eager(row.apply,
                            edges.empty() ? ordinary_case(row, dtype, row.shapes[0], 19) : edges[0],
                            row.accuracy);
      }
    }
  }
}

TEST_CASE("every operation's gradients compile to their eager values") {
  for (const Row& row : all_rows()) {
    if (!has_gradients(row)) continue;
    DYNAMIC_SECTION(row.name) {
      const Arguments arguments = ordinary_case(row, float64, row.shapes[0], 9);
      const Tensor weights = to_tensor(weights_like(row.apply(to_tensors(arguments))));
      for (const size_t argument : floating_arguments(arguments)) {
        const auto gradient = [&](const Tensors& x) {
          GradientTape tape;
          tape.watch(x[argument]);
          return tape.gradient(sum(row.apply(x) * weights), x[argument]);
        };
        check_against_eager(gradient, arguments, {.ulps = 32, .scale = 16});
      }
    }
  }
}

TEST_CASE("compiled draws are the eager ones") {
  const auto draw = [] {
    return Tensors{random::uniform({67}), random::uniform({3, 5}, bfloat16),
                   random::randint(-5, 1000, {19}), random::normal({33}, float64)};
  };
  auto traced = function(draw);
  random::seed(3);
  const std::vector<Tensors> expected = {draw(), draw()};
  random::seed(3);
  for (const Tensors& eager : expected) {
    const Tensors compiled = traced();
    for (size_t i = 0; i < 3; ++i) require_equal(compiled[i], eager[i]);
    require_close(compiled[3], eager[3], 1e-13);
  }
}

}  // namespace
}  // namespace reel::table
