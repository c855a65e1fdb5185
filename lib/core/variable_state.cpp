// The members of `Variable` that are not operations.
#include "lib/core/variable_state.h"

#include "lib/core/fail.h"
#include "lib/core/shapes.h"

namespace reel {
namespace {

std::atomic<uint64_t> variables_made{0};

}  // namespace

VariableState::VariableState(TensorSpec spec, const VariableOptions& options)
    : spec(std::move(spec)),
      name(options.name),
      id(variables_made.fetch_add(1) + 1),
      trainable(options.trainable) {}

const std::shared_ptr<VariableState>& VariableAccess::shared_state(const Variable& variable) {
  if (!variable.defined()) {
    fail("Variable: this one holds nothing; it was default-constructed or moved from");
  }
  return variable.state_;
}

Variable& Variable::operator=(Variable other) & noexcept {
  if (state_ != nullptr && state_ != other.state_) ++state_->epoch;
  VariableAccess::rebind(*this, std::move(other));
  return *this;
}

const std::string& Variable::name() const { return state_of(*this).name; }
const TensorSpec& Variable::spec() const { return state_of(*this).spec; }
bool Variable::trainable() const { return state_of(*this).trainable; }

void Variable::set_trainable(bool trainable) const {
  VariableState& state = state_of(*this);
  if (state.trainable.exchange(trainable) != trainable) ++state.epoch;
}

Dim Variable::size(detail::Axis axis) const {
  return shape()[static_cast<size_t>(normalize_axis("size", axis.value, spec()))];
}

}  // namespace reel
