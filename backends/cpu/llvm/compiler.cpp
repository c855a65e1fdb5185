#include "backends/cpu/llvm/compiler.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "backends/cpu/llvm/code_cache.h"
#include "backends/cpu/llvm/native_code.h"
#include "backends/cpu/llvm/object_code.h"
#include "backends/cpu/llvm/profiler.h"
#include "backends/cpu/llvm/tiling.h"
#include "jit/lower/lower.h"
#include "lib/core/allocator.h"
#include "lib/core/fork.h"
#include "lib/core/symbolic.h"
#include "reel/runtime.h"

namespace reel::host {
namespace {

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(Plan plan)
      : plan_(std::move(plan)), code_(cached_object_code(plan_, this_machine())) {
    for (const Tensor& constant : plan_.constants) constants_.push_back(constant.impl().data);
  }

  void run(std::span<void* const> buffers, std::span<const int64_t> sizes) const override {
    const Block arena(value_of(plan_.entry().arena_bytes, sizes.data()));
    int32_t status = 0;
    CallState state{plan_};
    const Frame frame{constants_.data(), sizes.data(), &status, &state, sizes.size()};
    const SubnormalScope subnormals;
    if (const int32_t failed = code_.entry()(&frame, buffers.data(), arena.data()))
      state.raise(failed);
  }

  int kernel_count() const override {
    return static_cast<int>(std::ranges::count_if(plan_.steps, [](const Step& step) {
      return std::holds_alternative<Kernel>(step.work) ||
             std::holds_alternative<LibraryCall>(step.work);
    }));
  }

  std::string loop_ir() const override { return to_string(plan_); }
  std::string assembly() const override { return assembly_code(plan_, this_machine()); }

  Profile profile(detail::FunctionRef<void(const Executable&)> call, bool warms_up) const override {
    const Profiler profiler(plan_);
    const CpuExecutable twin = [&] {
      const ForkGuard guard;
      return CpuExecutable(profiler.plan());
    }();
    if (warms_up) call(twin);
    return profiler.measure([&] { call(twin); });
  }

 private:
  const Plan plan_;
  const NativeCode code_;
  std::vector<void*> constants_;
};

}  // namespace

std::unique_ptr<Executable> compile(const GraphData& graph) {
  const ForkGuard guard;
  Plan plan = lower(graph, target_for(this_machine(), num_threads()));
  if (std::getenv("REEL_DUMP") != nullptr) {
    std::fputs((to_string(graph) + to_string(plan)).c_str(), stderr);
  }
  return std::make_unique<CpuExecutable>(std::move(plan));
}

}  // namespace reel::host
