#include "jit/trace/signature.h"

#include <algorithm>
#include <unordered_map>

namespace reel {
namespace {

constexpr int64_t kEmptyLeaf = -1;

}  // namespace

Arguments::Arguments(const detail::Invocation& invocation) {
  words.push_back(reinterpret_cast<intptr_t>(invocation.types));
  for (const detail::TreeRef& argument : invocation.arguments) argument.accept(*this);
  for (const int64_t word : words) hash = (hash ^ static_cast<uint64_t>(word)) * 0x100000001b3;
}

void Arguments::add(const TensorSpec& spec) {
  words.push_back(spec.rank() | static_cast<int>(spec.dtype) << 8 | int{spec.weak} << 12 |
                  static_cast<int>(spec.device.kind) << 13 | spec.device.index << 16);
  for (const Dim dim : spec.shape) words.push_back(dim.bits());
}

void Arguments::tensor(Tensor& leaf) {
  if (!leaf.defined()) {
    words.push_back(kEmptyLeaf);
    return;
  }
  add(leaf.spec());
  tensors.push_back(&leaf);
}

void Arguments::variable(Variable& leaf) {
  if (!leaf.defined()) {
    words.push_back(kEmptyLeaf);
    return;
  }
  add(leaf.spec());
  const auto* first = std::ranges::find_if(variables, [&](auto* seen) { return seen->is(leaf); });
  words.push_back((2 * (first - variables.begin())) + int{leaf.trainable()});
  variables.push_back(&leaf);
}

void Arguments::static_value(const void* value, const detail::StaticType& type) {
  words.push_back(reinterpret_cast<intptr_t>(&type));
  statics.push_back({value, &type});
}

void Arguments::length(size_t count) { words.push_back(static_cast<int64_t>(count)); }

std::vector<size_t> Arguments::tensor_aliases() const {
  std::unordered_map<uint64_t, size_t> first;
  std::vector<size_t> aliases;
  for (const Tensor* tensor : tensors) {
    aliases.push_back(first.try_emplace(tensor->impl().id, aliases.size()).first->second);
  }
  return aliases;
}

Signature::Signature(const Arguments& arguments)
    : words_(arguments.words.begin(), arguments.words.end()) {
  for (const auto& [value, type] : arguments.statics) statics_.push_back(type->copy(value));
}

bool Signature::matches(const Arguments& arguments) const {
  if (!std::ranges::equal(words_, arguments.words)) return false;
  for (size_t i = 0; i < statics_.size(); ++i) {
    const auto& [value, type] = arguments.statics[i];
    if (!type->equal(value, statics_[i].get())) return false;
  }
  return true;
}

}  // namespace reel
