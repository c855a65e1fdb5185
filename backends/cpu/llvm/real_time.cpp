#include "backends/cpu/llvm/real_time.h"

#include <vector>

#include "backends/cpu/llvm/code_cache.h"
#include "backends/cpu/llvm/native_code.h"
#include "backends/cpu/llvm/prepared_call.h"
#include "backends/cpu/llvm/tiling.h"
#include "backends/cpu/work_space.h"
#include "jit/lower/lower.h"
#include "lib/core/fork.h"

namespace reel::host {
namespace {

using PreparedCalls = std::vector<std::unique_ptr<PreparedCall>>;

PreparedCalls prepare_calls(const Plan& plan, std::string_view name, WorkSpace& space) {
  for (const Step& step : plan.steps) {
    if (!std::holds_alternative<SizedCall>(step.work)) continue;
    refuse_in_real_time(name, "the gradient of a while_loop, or of a for_loop over a Tensor,",
                        "allocates for each trip; use scan(), or a count that is a C++ number");
  }
  const RealTimeScope scope(space);
  PreparedCalls calls(plan.steps.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    if (const auto* call = std::get_if<LibraryCall>(&plan.steps[i].work)) {
      calls[i] = std::make_unique<PreparedCall>(*call, name);
    }
  }
  return calls;
}

/// Tiling and the disk cache's key both follow `num_threads`, which the scope sets.
std::vector<std::string> code_for_one_thread(const Plan& plan, WorkSpace& space) {
  const RealTimeScope scope(space);
  return cached_object_code(plan, this_machine());
}

class CpuRealTimeCode final : public RealTimeCode {
 public:
  CpuRealTimeCode(Plan plan, std::string_view name)
      : plan_(std::move(plan)),
        calls_(prepare_calls(plan_, name, space_)),
        code_(code_for_one_thread(plan_, space_)),
        arena_(plan_.entry().arena_bytes) {
    for (const Tensor& constant : plan_.constants) constants_.push_back(constant.impl().data);
    // The system provides a page only when it is first written.
    std::fill_n(arena_.data(), int64_t{plan_.entry().arena_bytes}, std::byte{0});
  }

  Failure run(std::span<void* const> buffers) noexcept override {
    int32_t status = 0;
    CallState state{.plan = plan_, .prepared_calls = calls_.data()};
    const Frame frame{constants_.data(), nullptr, &status, &state, 0};
    const RealTimeScope scope(space_);
    const SubnormalScope subnormals;
    const int32_t step = code_.entry()(&frame, buffers.data(), arena_.data());
    state.failure.step = step;
    return state.failure;
  }

  void raise(const Failure& failure) const override {
    if (const auto& call = calls_[failure.step - 1]) return call->raise(failure);
    raise_failure(plan_, failure);
  }

 private:
  const Plan plan_;
  WorkSpace space_;
  const PreparedCalls calls_;  ///< By step.
  const NativeCode code_;
  const Block arena_;
  std::vector<void*> constants_;
};

}  // namespace

std::unique_ptr<RealTimeCode> compile_for_real_time(const GraphData& graph) {
  const ForkGuard guard;
  Target target = target_for(this_machine(), 1);
  target.generates = [](const Contraction&, Dim) { return true; };
  return std::make_unique<CpuRealTimeCode>(lower(graph, target), graph.name);
}

}  // namespace reel::host
