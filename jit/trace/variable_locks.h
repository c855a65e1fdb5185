#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "lib/core/storage.h"
#include "lib/core/variable_state.h"

namespace reel {

/// Holds a call's variables, shared where it only reads. Taking them in the order of their ids
/// keeps two calls from waiting for each other.
class VariableLocks {
 public:
  VariableLocks() = default;
  VariableLocks(const VariableLocks&) = delete;
  VariableLocks& operator=(const VariableLocks&) = delete;

  void add(VariableState& state, bool exclusive) {
    locks_.push_back({&state, state.id, exclusive});
  }

  void lock() {
    std::ranges::sort(locks_, {}, &Lock::id);
    for (; held_ < locks_.size(); ++held_) {
      const Lock& lock = locks_[held_];
      lock.exclusive ? lock.state->mutex.lock() : lock.state->mutex.lock_shared();
    }
    // A forked child gets all of a step or none of it.
    if (std::ranges::any_of(locks_, &Lock::exclusive)) writing_.emplace();
  }

  ~VariableLocks() {
    for (const Lock& lock : std::span(locks_.data(), held_)) {
      lock.exclusive ? lock.state->mutex.unlock() : lock.state->mutex.unlock_shared();
    }
  }

 private:
  struct Lock {
    VariableState* state;
    uint64_t id;
    bool exclusive;
  };

  SmallVector<Lock, 32> locks_;
  size_t held_ = 0;
  std::optional<ForkGuard> writing_;
};

}  // namespace reel
