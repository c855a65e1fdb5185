#include "autograd/stand_ins.h"

#include "lib/core/variable_state.h"
#include "lib/ops/primitives.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/shape.h"

namespace reel {

Tensor renamed(const Tensor& x) { return bind(kReshape, x, {.dims = x.shape()}); }

Variable StandIns::add(const Variable& original, const Tensor& value) {
  Variable stand_in = unassigned_variable(value.spec(), {original.name(), original.trainable()});
  state_of(stand_in).is_stand_in = true;
  by_stand_in_.emplace(state_of(stand_in).id, entries_.size());
  by_original_.emplace(state_of(original).id, entries_.size());
  entries_.push_back({original, stand_in, value});
  return stand_in;
}

std::vector<Tensor> StandIns::wrap_leaves(TreeRef tree, For which, LeafMap wrap) {
  std::vector<Tensor> values;
  visit_leaves(
      tree, [&](Tensor& leaf) { values.push_back(leaf = wrap(leaf)); },
      [&](Variable& leaf) {
        if (which == For::trainable && !is_trainable(leaf)) {
          values.emplace_back();
          return;
        }
        const uint64_t id = state_of(leaf).id;
        if (!by_original_.contains(id)) add(leaf, wrap(leaf.value()));
        const Entry& entry = entries_[by_original_.at(id)];
        values.push_back(entry.value);
        VariableAccess::rebind(leaf, entry.stand_in);
      });
  return values;
}

Tensor StandIns::read(const Entry& entry) {
  if (!entry.assigned.defined()) return renamed(entry.value);
  // No derivative passes through an assignment: a later read has the variable's own.
  Tensor constant = stop_gradient(entry.assigned);
  if (!is_trainable(entry.stand_in)) return constant;
  return constant - where(isfinite(entry.value), stop_gradient(entry.value) - entry.value, 0);
}

void StandIns::apply(const Operation& operation, Outputs outputs) {
  if (!operation.primitive.is(kRead) && !operation.primitive.is(kAssign)) {
    bind(operation, outputs);
    return;
  }
  const Attributes& attributes = operation.attributes;
  const auto& payload = attributes.payload_as<VariablePayload>();
  const auto found = by_stand_in_.find(state_of(payload.variable).id);
  if (found == by_stand_in_.end()) {
    bind(operation, outputs);
    return;
  }
  Entry& entry = entries_[found->second];
  if (operation.primitive.is(kRead)) {
    outputs[0] = read(entry);
  } else if (payload.combine == nullptr) {
    entry.assigned = operation.inputs[0];
  } else {
    std::vector<Tensor> inputs = {entry.assigned.defined() ? entry.assigned : entry.value};
    inputs.insert(inputs.end(), operation.inputs.begin(), operation.inputs.end());
    entry.assigned = bind({*payload.combine, inputs, {attributes.ints, attributes.dims}});
  }
}

void StandIns::write_back(LeafMap unwrap) {
  leave();
  for (const Entry& entry : entries_) {
    if (entry.assigned.defined()) entry.original.assign(unwrap(entry.assigned));
  }
}

}  // namespace reel
