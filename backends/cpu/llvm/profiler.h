#pragma once

#include "jit/lower/plan.h"
#include "reel/detail/callable.h"
#include "reel/profile.h"

namespace reel::host {

/// Times a plan's kernels with a second compilation of it, so that ordinary calls pay nothing.
class Profiler {
 public:
  explicit Profiler(Plan plan);

  /// Its code reads the processor's clock around each step.
  const Plan& plan() const { return plan_; }

  /// `call` runs that code.
  Profile measure(detail::FunctionRef<void()> call) const;

 private:
  Plan plan_;
};

}  // namespace reel::host
