// Groups the roots into steps. Each root, in program order, joins the last step that it depends on
// or a later one with the same loops, or else starts a new one. So the steps are always in an order
// in which they can run.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "jit/lower/stages.h"

namespace reel {

struct Group {
  std::optional<KernelBuilder> kernel{};
  const Node* library_call = nullptr;  ///< If there is no kernel.
  std::vector<ValueId> reads{};
};

struct Fusion {
  static constexpr int kNone = -1;

  explicit Fusion(const Roots& roots);

  /// Whether `stage` may be computed straight into the memory of the input `old_value`: nothing
  /// reads the old value later, and nothing can fail once a part of it is overwritten.
  bool can_overwrite(ValueId old_value, ValueId stage) const;

  std::deque<Group> groups;
  std::vector<int> group_of;     ///< For each root; `kNone` if it is given or has no elements.
  std::vector<int> last_reader;  ///< For each value in memory, the last group that reads it.
  int last_failure = kNone;      ///< The last group that can fail.

 private:
  void place(const Node& node);
  int join(const Node& node, const std::vector<ValueId>& reads, int earliest);

  const Roots& roots_;
  int floor_ = kNone;                ///< What follows a barrier joins no group before this one.
  std::vector<ValueId> overwrites_;  ///< For each root, the input that it updates, or -1.
};

}  // namespace reel
