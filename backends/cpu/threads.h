// The CPU's threads. They are OpenMP's, so that reel and oneDNN share one pool.
#pragma once

#include <atomic>
#include <cstdint>

namespace reel::host {

using RangeFunction = void (*)(void* context, int64_t begin, int64_t end);

/// Cuts [0, count) into one contiguous range for each of at most `max_threads` threads, runs them
/// with the subnormal setting in force, and waits. `function` must not throw, nor wait for another
/// range: on a busy machine one thread runs them all.
void parallel_for(int64_t count, int max_threads, RangeFunction function, void* context);

/// The same for a callable `body(begin, end)`.
template <class Body>
void parallel_for(int64_t count, int max_threads, Body body) {
  const RangeFunction function = [](void* context, int64_t begin, int64_t end) {
    (*static_cast<Body*>(context))(begin, end);
  };
  parallel_for(count, max_threads, function, &body);
}

/// The least work that repays a thread's fork and join, counted in float32 additions from memory.
inline constexpr int64_t kWorkPerThread = 32768;

/// How many threads `work` repays, of those allowed.
int threads_for(int64_t work);

/// Applies `set_flush_subnormals` to the calling thread while it lives.
class SubnormalScope {
 public:
  SubnormalScope() {
    if (flushes.load(std::memory_order_relaxed)) [[unlikely]] {
      added_ = start_flushing();
    }
  }
  SubnormalScope(const SubnormalScope&) = delete;
  SubnormalScope& operator=(const SubnormalScope&) = delete;
  ~SubnormalScope() {
    if (added_ != 0) [[unlikely]] {
      stop_flushing(added_);
    }
  }

  /// Owned by `set_flush_subnormals`.
  static std::atomic<bool> flushes;

 private:
  /// Returns the control bits that were not set already.
  static unsigned start_flushing();
  static void stop_flushing(unsigned added);

  unsigned added_ = 0;
};

}  // namespace reel::host
