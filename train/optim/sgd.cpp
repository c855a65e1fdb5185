#include "reel/optim/sgd.h"

#include <cmath>

#include "lib/core/fail.h"
#include "reel/ops/elementwise.h"
#include "train/optim/moments.h"

namespace reel::optim {

SGD::SGD(const std::vector<Group<SGDOptions>>& groups)
    : Optimizer("optim::SGD"), options(add_groups(groups)) {
  for (size_t group = 0; group < options.size(); ++group) {
    const SGDOptions& settings = options[group];
    require_option("momentum", settings.momentum, INFINITY);
    require_option("weight_decay", settings.weight_decay, INFINITY);
    if (settings.momentum != 0) {
      add_slots(momentum_buffer, group);
    } else if (settings.nesterov) {
      fail("optim::SGD: nesterov needs a momentum above 0");
    }
  }
}

void SGD::update(size_t group, const std::vector<Update>& updates) const {
  const SGDOptions& settings = options[group];
  const Tensor rate = lr(group);
  for (const auto& [path, variable, gradient] : updates) {
    Tensor direction = with_weight_decay(gradient, variable, settings.weight_decay);
    if (settings.momentum != 0) {
      const Variable& buffer = momentum_buffer.at(path);
      Tensor velocity = buffer * settings.momentum + direction;
      velocity = without_subnormals(velocity, abs(velocity));
      buffer.assign(velocity);
      direction = settings.nesterov ? velocity * settings.momentum + direction : velocity;
    }
    descend(variable, direction * cast(rate, direction.dtype()));
  }
}

}  // namespace reel::optim
