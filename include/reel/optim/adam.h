#pragma once

#include <utility>
#include <vector>

#include "reel/optim/optimizer.h"

namespace reel::optim {

struct AdamOptions {
  friend bool operator==(const AdamOptions&, const AdamOptions&) = default;

  double lr = 1e-3;
  std::pair<double, double> betas = {0.9, 0.999};  ///< The decay of each moment.
  double eps = 1e-8;
  double weight_decay = 0;  ///< This times the variable is added to its gradient.
};

/// Scales each step by running means of the gradient and of its square. One step count corrects
/// the bias of all variables, including those that were frozen for some of the steps.
class Adam final : public Optimizer {
 public:
  template <detail::Tree T>
  explicit Adam(const T& tree, const AdamOptions& settings = {})
      : Adam(std::vector{Group<AdamOptions>(tree, settings)}) {}

  /// As in `Adam adam({{body, {.lr = 1e-4}}, {head, {.lr = 1e-3}}})`.
  explicit Adam(const std::vector<Group<AdamOptions>>& groups);

  REEL_FIELDS(parameters, learning_rates, step_count, exp_avg, exp_avg_sq, paths, options)

 private:
  void update(size_t group, const std::vector<Update>& updates) const override;

  std::vector<AdamOptions> options;
  Slots exp_avg, exp_avg_sq;
};

}  // namespace reel::optim
