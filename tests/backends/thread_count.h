#pragma once

#include "reel/runtime.h"

namespace reel {

/// Sets the number of threads while it lives.
class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { set_num_threads(saved_); }

 private:
  int saved_ = num_threads();
};

}  // namespace reel
