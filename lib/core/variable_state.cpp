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
    fail("Variable: this one holds nothing; it was default-constructed");
  }
  return variable.state_;
}

Variable unassigned_variable(const TensorSpec& spec, const VariableOptions& options) {
  return VariableAccess::handle(std::make_shared<VariableState>(spec, options));
}

bool has_value(const Variable& variable) {
  VariableState& state = state_of(variable);
  const std::shared_lock lock(state.mutex);
  return state.value.defined();
}

const Tensor& stored_value(const VariableState& state) {
  if (!state.value.defined()) {
    fail("Variable: this one was made in a trace that never ran, so it has no value");
  }
  return state.value;
}

uint64_t last_variable_id() { return variables_made; }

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
