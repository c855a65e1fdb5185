// Every row's gradients against central differences of its reference.
#include <numeric>

#include "reel/reel.h"
#include "tests/ops/table/cases.h"
#include "tests/support/testing.h"

namespace reel::table {
namespace {

constexpr Real kStep = 0x1p-20L;

/// The slopes of the reference's weighted sum, by each element of one argument.
Values finite_differences(const Row& row, Arguments arguments, size_t argument,
                          const Values& weights) {
  const auto loss = [&] {
    const std::vector<Real> result = row.reference(arguments).elements;
    return std::inner_product(result.begin(), result.end(), weights.elements.begin(), 0.0L);
  };
  Values slopes = arguments[argument];
  for (size_t i = 0; i < slopes.elements.size(); ++i) {
    Real& element = arguments[argument].elements[i];
    const Real center = element;
    element = center + kStep;
    const Real above = loss();
    element = center - kStep;
    slopes.elements[i] = (above - loss()) / (2 * kStep);
    element = center;
  }
  return slopes;
}

void check_gradients_of(const Row& row, const Arguments& arguments) {
  INFO(describe(arguments));
  for (const size_t argument : floating_arguments(arguments)) {
    CAPTURE(argument);
    const Tensors inputs = to_tensors(arguments);
    const Values weights = weights_like(row.apply(inputs));
    GradientTape tape;
    tape.watch(inputs[argument]);
    const Tensor loss = sum(row.apply(inputs) * to_tensor(weights));
    require_close(tape.gradient(loss, inputs[argument]),
                  to_tensor(finite_differences(row, arguments, argument, weights)), 1e-7);
  }
}

TEST_CASE("every operation's gradients match finite differences") {
  for (const Row& row : all_rows()) {
    if (!has_gradients(row)) continue;
    DYNAMIC_SECTION(row.name) {
      for (const Arguments& arguments : ordinary_cases(row, float64, {0, 1, 4})) {
        check_gradients_of(row, arguments);
      }
    }
  }
}

}  // namespace
}  // namespace reel::table
