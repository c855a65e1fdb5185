#include <algorithm>
#include <map>

#include "jit/lower/lower.h"
#include "lib/core/allocator.h"

namespace reel {
namespace {

Dim aligned(Dim bytes) { return (bytes + kBlockAlignment - 1) / kBlockAlignment * kBlockAlignment; }

/// Hands out ranges of an arena that grows as little as it can.
class Arena {
 public:
  int64_t take(int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      const bool ends_free = !gaps_.empty() && end_of(*gaps_.rbegin()) == size_;
      best = ends_free ? std::prev(gaps_.end()) : gaps_.emplace(size_, 0).first;
      size_ = best->first + bytes;
    }
    const auto [offset, length] = *best;
    gaps_.erase(best);
    if (length > bytes) gaps_.emplace(offset + bytes, length - bytes);
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    auto gap = gaps_.emplace(offset, bytes).first;
    if (gap != gaps_.begin() && end_of(*std::prev(gap)) == offset) merge_next(--gap);
    if (std::next(gap) != gaps_.end() && std::next(gap)->first == end_of(*gap)) merge_next(gap);
  }

  int64_t size() const { return size_; }

 private:
  using Gaps = std::map<int64_t, int64_t>;

  static int64_t end_of(const Gaps::value_type& gap) { return gap.first + gap.second; }

  void merge_next(Gaps::iterator gap) {
    gap->second += std::next(gap)->second;
    gaps_.erase(std::next(gap));
  }

  Gaps gaps_;  ///< The length of each free range, by its offset.
  int64_t size_ = 0;
};

}  // namespace

void plan_memory(Plan& plan) {
  const auto has_fixed_size = [](const Buffer& buffer) {
    return buffer.place == Buffer::Place::arena && !buffer.bytes.is_symbolic() && buffer.bytes > 0;
  };
  std::vector<int> uses_left(plan.buffers.size());
  for (const Step& step : plan.steps) {
    for (const auto& [id, offset] : step.buffers) ++uses_left[id];
  }

  Arena arena;
  std::vector<bool> placed(plan.buffers.size());
  for (const Step& step : plan.steps) {
    for (const auto& [id, offset] : step.buffers) {
      Buffer& buffer = plan.buffers[id];
      if (has_fixed_size(buffer) && !placed[id]) buffer.offset = arena.take(aligned(buffer.bytes));
      placed[id] = true;
    }
    for (const auto& [id, offset] : step.buffers) {
      const Buffer& buffer = plan.buffers[id];
      if (has_fixed_size(buffer) && --uses_left[id] == 0) {
        arena.give_back(buffer.offset, aligned(buffer.bytes));
      }
    }
  }

  plan.arena_bytes = arena.size();
  for (Buffer& buffer : plan.buffers) {
    if (!buffer.bytes.is_symbolic()) continue;
    buffer.offset = plan.arena_bytes;
    plan.arena_bytes += aligned(buffer.bytes);
  }
}

}  // namespace reel
