#pragma once

#include <cstdint>
#include <exception>
#include <mutex>

#include "backends/cpu/threads.h"

namespace reel::host {

/// Calls `task(i)` for each `i` below `count`, as `parallel_for` shares them out. A task may throw:
/// the exception of the lowest `i` reaches the caller, whatever the number of threads.
template <class Task>
void run_tasks(int64_t count, int max_threads, const Task& task) {
  std::mutex mutex;
  std::exception_ptr exception;
  int64_t first_failure = count;
  parallel_for(count, max_threads, [&](int64_t begin, int64_t end) {
    int64_t i = begin;
    try {
      for (; i < end; ++i) task(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (i > first_failure) return;
      first_failure = i;
      exception = std::current_exception();
    }
  });
  if (exception) std::rethrow_exception(exception);
}

}  // namespace reel::host
