#pragma once

#include <vector>

#include "reel/optim/optimizer.h"

namespace reel::optim {

struct SGDOptions {
  friend bool operator==(const SGDOptions&, const SGDOptions&) = default;

  double lr = 1e-3;
  double momentum = 0;
  double weight_decay = 0;  ///< This times the variable is added to its gradient.
  bool nesterov = false;    ///< Needs a momentum.
};

/// Gradient descent, with optional momentum.
class SGD final : public Optimizer {
 public:
  template <detail::Tree T>
  explicit SGD(const T& tree, const SGDOptions& settings = {})
      : SGD(std::vector{Group<SGDOptions>(tree, settings)}) {}

  /// As in `SGD sgd({{body, {.lr = 0.01}}, {head, {.lr = 0.1}}})`.
  explicit SGD(const std::vector<Group<SGDOptions>>& groups);

  REEL_FIELDS(parameters, learning_rates, step_count, momentum_buffer, paths, options)

 private:
  void update(size_t group, const std::vector<Update>& updates) const override;

  std::vector<SGDOptions> options;
  Slots momentum_buffer;
};

}  // namespace reel::optim
