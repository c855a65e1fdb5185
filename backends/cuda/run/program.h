// A plan with its kernels as CUDA C++, ready to be queued.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/cuda/device/mailbox.h"
#include "backends/cuda/device/modules.h"
#include "jit/lower/plan.h"
#include "lib/ir/backend.h"

namespace reel::cuda {

enum class Purpose : uint8_t {
  traced,
  /// One eager operation, whose kernels serve any sizes and take host scalars as parameters.
  eager,
};

struct LoadedKernel {
  KernelSource source;
  Function function{};
};

/// What a launch needs to know of a step.
struct StepCode {
  SourceOptions options;
  /// The second takes buffers with any alignment, and is made when it is first needed. The GPU's
  /// `Access` guards both.
  mutable std::array<std::optional<LoadedKernel>, 2> kernels{};
  uint32_t first_check = 0;
};

class Program {
 public:
  Program(const Gpu& gpu, const GraphData& graph, const Placement& placement, Purpose purpose);

  /// Of a step that has one, for these buffers.
  const LoadedKernel& kernel_for(size_t step, std::span<std::byte* const> buffers) const;

  /// Whether it has checks, or has variables to keep as they are after an earlier call's failure.
  bool needs_verdict() const {
    return !checks->empty() || (purpose == Purpose::traced && !updates.empty());
  }

  const Gpu& gpu;
  const Purpose purpose;
  const Plan plan;
  std::vector<StepCode> steps;
  std::vector<Tensor> constants;
  std::shared_ptr<const Checks> checks;

  struct Argument {
    Dim bytes;
    bool is_output = false;
    bool is_updated = false;  ///< It is a variable's old or new value.
    bool is_on_host = false, is_value = false;
  };

  std::vector<Argument> arguments;
  std::vector<Update> updates;  ///< Both as the numbers of arguments.

 private:
  void choose_values();
  void describe(const Procedure& procedure, const std::vector<bool>& is_variable);
  KernelSource print(size_t step, const SourceOptions& options) const;
};

}  // namespace reel::cuda
