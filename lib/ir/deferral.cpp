#include "lib/ir/deferral.h"

#include <algorithm>
#include <array>
#include <memory>

#include "lib/core/elements.h"
#include "lib/core/fail.h"
#include "lib/ir/backend.h"
#include "lib/ir/evaluation_watcher.h"

namespace reel {
namespace {

/// Makes the abstract tensor `impl`, which only this thread knows, own the elements of `value`.
void become_owner(TensorImpl& impl, const Tensor& value) {
  const std::unique_ptr<detail::Attachment> stand_in(std::exchange(impl.attachment, nullptr));
  static_cast<Array&>(impl) = value.impl();
  impl.kind = TensorImpl::Kind::owner;
  impl.base = &value.impl();
  detail::retain(impl.base);
}

/// Tiles lie within the last two axes, unless all inputs run on from there as the output does.
bool has_large_tiles(Inputs inputs, const Shape& shape) {
  constexpr int64_t kLeastTile = 256;
  const auto runs_on = [&](const Tensor& x) {
    return x.rank() <= 1 || (x.shape() == shape && x.impl().contiguous);
  };
  return shape.size() <= 2 || shape.end()[-2] * shape.back() >= kLeastTile ||
         std::ranges::all_of(inputs, runs_on);
}

}  // namespace

class Deferral::Waiting final : public AbstractValue {
 public:
  Waiting(Deferral& owner, size_t link) : AbstractValue(owner.serial), link(link), owner(&owner) {}

  bool resolve() const override {
    if (owner == nullptr) return false;
    owner->finish();
    return true;
  }

  const Tensor& elements(std::string_view operation) const override { throw_escaped(operation); }

  [[noreturn]] void throw_escaped(std::string_view operation) const override {
    fail("{}: this tensor has no value, since memory ran out while it was computed", operation);
  }

  std::string_view adjective() const override { return "deferred"; }

  const size_t link;
  mutable Deferral* owner;
};

bool Deferral::can_begin() {
  for (const Interpreter* level = top_interpreter; level != nullptr; level = level->below()) {
    if (level->role == Role::tracer || dynamic_cast<const Deferral*>(level) != nullptr)
      return false;
  }
  return true;
}

Deferral::Deferral() : Interpreter(Role::observer) { enter_below_all(); }

Deferral::~Deferral() {
  for (const Tensor& result : results_) {
    if (const Waiting* value = waiting(result)) value->owner = nullptr;
  }
}

const Deferral::Waiting* Deferral::waiting(const Tensor& tensor) const {
  return abstract_value<Waiting>(tensor, serial);
}

bool Deferral::can_defer(const Operation& operation) const {
  const Primitive& primitive = operation.primitive;
  if (primitive.family != Family::elementwise || primitive.can_fail || primitive.is(kCopy) ||
      primitive.evaluate != nullptr) {
    return false;
  }
  bool is_large = false;
  for (const Tensor& input : operation.inputs) {
    const Array& array = input.impl();
    if (is_half(array.dtype) || array.device != cpu()) return false;
    if (waiting(input) != nullptr) {
      is_large = true;
    } else if (is_abstract(input) || (!array.contiguous && array.strides.back() > 1)) {
      return false;
    }
    is_large = is_large || array.numel >= kLeastElements;
  }
  return is_large && evaluation_watcher.load(std::memory_order_relaxed) == nullptr;
}

Chain::Source Deferral::source_of(const Tensor& input) {
  if (const Waiting* value = waiting(input)) return {true, value->link};
  const auto known = std::ranges::find(chain_.operands, &input.impl(),
                                       [](const Tensor& operand) { return &operand.impl(); });
  const auto number = static_cast<size_t>(known - chain_.operands.begin());
  if (known == chain_.operands.end()) chain_.operands.push_back(input);
  return {false, number};
}

void Deferral::apply(const Operation& operation, Outputs outputs) {
  TensorSpec spec;
  const bool defers = can_defer(operation);
  if (defers) infer_outputs(operation, {&spec, 1});
  if (!defers || is_half(spec.dtype) || spec.shape.numel() == 0 ||
      !has_large_tiles(operation.inputs, spec.shape)) {
    return evaluate(operation, outputs);
  }
  if (spec.shape != chain_.shape || chain_.links.size() == Chain::kMostLinks ||
      chain_.operands.size() + operation.inputs.size() > Chain::kMostOperands) {
    finish();
    chain_.shape = spec.shape;
  }
  Chain::Link link{&operation.primitive, {}, spec.dtype};
  for (const Tensor& input : operation.inputs) link.inputs.push_back(source_of(input));
  results_.push_back(make_abstract(spec, std::make_unique<Waiting>(*this, results_.size())));
  chain_.links.push_back(std::move(link));
  outputs[0] = results_.back();
}

void Deferral::finish() {
  if (results_.empty()) return;
  // All memory comes first, so that running out of it leaves every result waiting.
  std::array<Tensor, Chain::kMostLinks> memory;
  for (size_t i = 0; i < results_.size(); ++i) {
    const bool is_held = results_[i].impl().references.load(std::memory_order_relaxed) > 1;
    if (is_held) memory[i] = allocate(results_[i].spec());
    chain_.links[i].output = is_held ? memory[i].impl().data : nullptr;
  }
  dynamic_cast<const ChainBackend&>(backend_for(cpu())).run_chain(chain_);
  for (size_t i = 0; i < results_.size(); ++i) {
    if (memory[i].defined()) become_owner(results_[i].impl(), memory[i]);
  }
  results_.clear();
  chain_.links.clear();
  chain_.operands.clear();
}

void fuse_elementwise(detail::FunctionRef<void()> body) {
  if (!Deferral::can_begin()) return body();
  Deferral deferral;
  try {
    body();
  } catch (...) {
    deferral.finish();
    throw;
  }
  deferral.finish();
}

}  // namespace reel
