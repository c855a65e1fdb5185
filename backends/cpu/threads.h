// The CPU's threads. They are OpenMP's, so that reel and oneDNN share one pool.
#pragma once

#include <cstdint>

namespace reel::host {

using RangeFunction = void (*)(void* context, int64_t begin, int64_t end);

/// Cuts [0, count) into one contiguous range for each of at most `max_threads` threads, runs them
/// with the subnormal setting in force, and waits. `function` must not throw.
void parallel_for(int64_t count, int max_threads, RangeFunction function, void* context);

/// Applies `set_flush_subnormals` to the calling thread while it lives.
class SubnormalScope {
 public:
  SubnormalScope();
  SubnormalScope(const SubnormalScope&) = delete;
  SubnormalScope& operator=(const SubnormalScope&) = delete;
  ~SubnormalScope();

 private:
  unsigned saved_ = 0;
};

}  // namespace reel::host
