#include "jit/lower/plan.h"

#include "lib/core/symbolic.h"

namespace reel {

void lay_out(Array& array, const LibraryCall::Operand& operand, const int64_t* sizes) {
  array.dtype = operand.spec.dtype;
  Ints strides;
  for (const Dim size : operand.spec.shape) array.shape.push_back(value_of(size, sizes));
  for (const Dim stride : operand.layout.strides) strides.push_back(value_of(stride, sizes));
  set_strides(array, strides);
}

void point_at(Array& array, const LibraryCall::Operand& operand, void* buffer,
              const int64_t* sizes) {
  const int64_t offset = array.numel == 0 ? 0 : value_of(operand.layout.offset, sizes);
  array.data = static_cast<std::byte*>(buffer) + (offset * size_of(array.dtype));
}

std::vector<size_t> procedures_of(const Step& step) {
  if (const auto* loop = std::get_if<Loop>(&step.work)) return {loop->body};
  if (const auto* call = std::get_if<SizedCall>(&step.work)) return {call->body};
  if (const auto* branch = std::get_if<Branch>(&step.work)) {
    return {branch->if_true, branch->if_false};
  }
  return {};
}

}  // namespace reel
