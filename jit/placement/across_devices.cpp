#include "jit/placement/across_devices.h"

#include <cstring>
#include <vector>

#include "jit/lower/profile.h"
#include "jit/placement/route.h"
#include "jit/trace/replay.h"
#include "lib/core/devices.h"
#include "lib/core/fail.h"
#include "lib/core/symbolic.h"
#include "lib/ir/backend.h"

namespace reel {
namespace {

using SymbolSizes = std::span<const int64_t>;

TensorSpec sized(TensorSpec spec, SymbolSizes sizes) {
  fill_in(spec.shape, sizes.data());
  return spec;
}

void copy_elements(void* to, Device to_device, const void* from, const TensorSpec& spec) {
  const size_t bytes = spec.shape.numel() * size_of(spec.dtype);
  if (bytes == 0) return;
  if (to_device == cpu() && spec.device == cpu()) {
    std::memcpy(to, from, bytes);
  } else {
    accelerator().copy(to, to_device, from, spec.device, bytes);
  }
}

/// One call's memory.
class Passage {
 public:
  Passage(const Route& route, std::span<void* const> buffers, SymbolSizes sizes)
      : route_(route),
        sizes_(sizes),
        addresses_(buffers.begin(), buffers.end()),
        owned_(route.slots.size() - route.buffer_count) {
    addresses_.resize(route.slots.size());
  }

  void run(const Stage& stage, const Executable& executable) {
    const Device device = stage.part.device;
    std::vector<Tensor> fetched;
    std::vector<void*> buffers;
    buffers.reserve(stage.inputs.size() + stage.witness_count + stage.outputs.size());
    for (const size_t slot : stage.inputs) {
      const TensorSpec& spec = route_.slots[slot].spec;
      const bool serves = spec.device == device || is_portable(spec);
      buffers.push_back(serves ? addresses_[slot]
                               : fetched.emplace_back(fetch(slot, device)).impl().data);
    }
    buffers.resize(buffers.size() + stage.witness_count);
    for (const size_t slot : stage.outputs) {
      if (slot >= route_.buffer_count) keep(slot, allocate(spec_of(slot)));
      buffers.push_back(addresses_[slot]);
    }
    executable.run(buffers, sizes_);
    if (stage.waits) accelerator().synchronize(device);
  }

  void evaluate(const Stage& stage) {
    const GraphData& graph = stage.part.graph;
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const TensorSpec spec = sized(graph.spec(graph.inputs[i]), sizes_);
      inputs.push_back(i < stage.inputs.size() ? fetch(stage.inputs[i], spec.device)
                                               : allocate(spec));
    }
    const StackScope unseen(nullptr);
    const std::vector<Tensor> outputs = replay(graph, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const size_t slot = stage.outputs[i];
      keep(slot, contiguous(transferred(outputs[i], route_.slots[slot].spec.device)));
    }
  }

  void release_after(size_t stage) {
    for (const size_t slot : route_.stages[stage].inputs) {
      if (slot < route_.buffer_count || route_.slots[slot].last_stage != stage) continue;
      owned_[slot - route_.buffer_count] = Tensor();
    }
  }

  void deliver(const Delivery& delivery) const {
    copy_elements(addresses_[delivery.to], route_.slots[delivery.to].spec.device,
                  addresses_[delivery.from], spec_of(delivery.from));
  }

 private:
  TensorSpec spec_of(size_t slot) const { return sized(route_.slots[slot].spec, sizes_); }

  void keep(size_t slot, Tensor tensor) {
    addresses_[slot] = tensor.impl().data;
    owned_[slot - route_.buffer_count] = std::move(tensor);
  }

  Tensor fetch(size_t slot, Device device) const {
    if (slot >= route_.buffer_count) return transferred(owned_[slot - route_.buffer_count], device);
    TensorSpec spec = spec_of(slot);
    const Device source = std::exchange(spec.device, device);
    Tensor tensor = allocate(spec);
    spec.device = source;
    copy_elements(tensor.impl().data, device, addresses_[slot], spec);
    return tensor;
  }

  const Route& route_;
  SymbolSizes sizes_;
  std::vector<void*> addresses_;
  std::vector<Tensor> owned_;
};

class AcrossDevices final : public Executable {
 public:
  explicit AcrossDevices(std::shared_ptr<const Route> route) : route_(std::move(route)) {
    for (const Stage& stage : route_->stages) executables_.push_back(stage.executable.get());
  }

  void run(std::span<void* const> buffers, SymbolSizes sizes) const override {
    Passage passage(*route_, buffers, sizes);
    for (size_t number = 0; number < executables_.size(); ++number) {
      const Stage& stage = route_->stages[number];
      executables_[number] != nullptr ? passage.run(stage, *executables_[number])
                                      : passage.evaluate(stage);
      passage.release_after(number);
    }
    for (const Delivery& delivery : route_->deliveries) passage.deliver(delivery);
  }

  int kernel_count() const override {
    int count = 0;
    for (const Executable* part : executables_) count += part != nullptr ? part->kernel_count() : 0;
    return count;
  }

  std::string loop_ir() const override { return listing(&Executable::loop_ir); }
  std::string assembly() const override { return listing(&Executable::assembly); }

  Profile profile(detail::FunctionRef<void(const Executable&)> call, bool warms_up) const override {
    if (warms_up) call(*this);
    Profile whole;
    AcrossDevices twin(route_);
    twin.profile_from(0, call, whole);
    rank_kernels(whole);
    return whole;
  }

 private:
  std::string listing(std::string (Executable::*list)() const) const {
    std::string result;
    for (size_t number = 0; number < executables_.size(); ++number) {
      const Part& part = route_->stages[number].part;
      result +=
          executables_[number] == nullptr
              ? text("// part {}, run eagerly\n{}", number, to_string(part.graph))
              : text("// part {}, on {}\n{}", number, part.device, (executables_[number]->*list)());
    }
    return result;
  }

  /// Puts each later part's twin in its place, and then makes the one call.
  void profile_from(size_t number, detail::FunctionRef<void(const Executable&)> call,
                    Profile& whole) {
    if (number == executables_.size()) return call(*this);
    if (executables_[number] == nullptr) return profile_from(number + 1, call, whole);
    const auto with_twin = [&](const Executable& twin) {
      executables_[number] = &twin;
      profile_from(number + 1, call, whole);
    };
    const Profile own = executables_[number]->profile(with_twin, /*warms_up=*/false);
    whole.kernels.insert(whole.kernels.end(), own.kernels.begin(), own.kernels.end());
  }

  std::shared_ptr<const Route> route_;
  std::vector<const Executable*> executables_;
};

}  // namespace

std::unique_ptr<Executable> compile_across_devices(const GraphData& graph) {
  return std::make_unique<AcrossDevices>(std::make_shared<Route>(compile_route(graph)));
}

}  // namespace reel
