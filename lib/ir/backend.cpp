#include "lib/ir/backend.h"

#include <array>
#include <cstring>
#include <vector>

#include "lib/core/devices.h"
#include "lib/core/fail.h"
#include "lib/ir/evaluation_watcher.h"

namespace reel {
namespace {

// Filled while the library loads, and constant from then on.
constinit std::array<const Backend*, 2> backends{};

Tensor evaluate_view(const Operation& operation, const TensorSpec& spec) {
  Tensor base = transferred(operation.inputs[0], spec.device);
  Layout layout;
  const auto try_view = [&] {
    const Ints& strides = base.impl().strides;
    layout = {Shape(strides.begin(), strides.end()), 0};
    return operation.primitive.view(operation.attributes, base.shape(), layout);
  };
  if (!try_view()) {
    base = contiguous(base);
    try_view();
  }
  return make_view(base, spec, Ints(layout.strides.begin(), layout.strides.end()), layout.offset);
}

void evaluate_one(const Operation& operation, Tensor& output) {
  TensorSpec spec;
  infer_outputs(operation, {&spec, 1});
  if (operation.primitive.view != nullptr) {
    output = evaluate_view(operation, spec);
  } else {
    output = allocate(spec);
    run_kernel(operation, {&output, 1});
  }
}

}  // namespace

void register_backend(Device::Kind kind, const Backend& backend) {
  backends.at(static_cast<size_t>(kind)) = &backend;
}

const Backend& backend_for(Device device) {
  const Backend* backend = backends[static_cast<size_t>(device.kind)];
  if (backend == nullptr) fail("{}: reel was built without the CUDA toolkit", device);
  return *backend;
}

void run_kernel(const Operation& operation, Inputs outputs) {
  SmallVector<const Array*> arrays;
  for (const Tensor& input : operation.inputs) arrays.push_back(&input.impl());
  for (const Tensor& output : outputs) arrays.push_back(&output.impl());
  const std::span<const Array* const> all(arrays.data(), arrays.size());
  backend_for(outputs[0].device())
      .run({operation.primitive, operation.attributes, all.first(operation.inputs.size()),
            all.last(outputs.size())});
}

constinit std::atomic<Evaluator> evaluation_watcher{nullptr};

void evaluate(const Operation& operation, Outputs outputs) {
  if (const Evaluator watcher = evaluation_watcher.load(std::memory_order_relaxed)) [[unlikely]] {
    watcher(operation, outputs);
  } else {
    evaluate_unwatched(operation, outputs);
  }
}

void evaluate_unwatched(const Operation& operation, Outputs outputs) {
  for (const Tensor& input : operation.inputs) {
    if (!is_concrete(input)) stand_in(input).throw_escaped(operation.primitive.name);
  }
  if (operation.primitive.evaluate != nullptr) {
    operation.primitive.evaluate(operation, outputs);
  } else if (outputs.size() == 1) {
    evaluate_one(operation, outputs[0]);
  } else {
    std::vector<TensorSpec> specs(outputs.size());
    infer_outputs(operation, specs);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = allocate(specs[i]);
    run_kernel(operation, outputs);
  }
}

Tensor contiguous(const Tensor& tensor) {
  return tensor.impl().contiguous ? tensor : copy_now(tensor);
}

bool have_same_bits(const Tensor& a, const Tensor& b) {
  if (a.spec() != b.spec()) return false;
  const Tensor left = contiguous(transferred(a, cpu())), right = contiguous(transferred(b, cpu()));
  const size_t bytes = left.impl().numel * size_of(a.dtype());
  return bytes == 0 || std::memcmp(left.impl().data, right.impl().data, bytes) == 0;
}

Tensor copy_now(const Tensor& tensor) {
  Tensor result = allocate(tensor.spec());
  run_kernel({kCopy, {&tensor, 1}, kNoAttributes}, {&result, 1});
  return result;
}

}  // namespace reel
