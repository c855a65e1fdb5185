// A procedure's steps under construction, and the copies that bring operands into shape.
#pragma once

#include <vector>

#include "jit/lower/plan.h"

namespace reel::cuda {

using Operand = LibraryCall::Operand;

inline Dim bytes_of(const TensorSpec& spec) { return spec.shape.numel() * size_of(spec.dtype); }

/// Whether the elements of `operand` lie at these strides.
bool lie_alike(const Operand& operand, const Layout& layout);

class StepList {
 public:
  explicit StepList(Plan& plan) : plan_(plan) {}

  void add(Step step) { steps_.push_back(std::move(step)); }
  /// `buffers` has one for each parameter number that `kernel` uses, which need not be all.
  void add_kernel(Kernel kernel, const std::vector<Argument>& buffers, std::vector<Origin> origins);
  void add_copy(const Operand& from, const Argument& source, const Layout& to,
                const Argument& target);

  Argument new_buffer(const TensorSpec& spec);
  bool is_temporary(const Argument& argument) const;
  /// Makes `operand` a copy with `layout`, which has no gaps, unless it lies so already.
  void arrange(Operand& operand, Argument& buffer, const Layout& layout);

  std::vector<Step> release() && { return std::move(steps_); }

 private:
  Plan& plan_;
  std::vector<Step> steps_;
};

}  // namespace reel::cuda
