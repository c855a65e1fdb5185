#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "jit/lower/plan.h"
#include "lib/core/allocator.h"
#include "lib/core/symbolic.h"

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

/// Places for buffers whose sizes are known only at run time, each reused by those of its own size.
class Shelves {
 public:
  Dim take(Dim bytes) {
    if (const auto free = free_.find(bytes.bits()); free != free_.end()) {
      return free_.extract(free).mapped();
    }
    // The sizes of a body that does not run need not meet its requirements.
    return std::exchange(size_, size_ + aligned(greater(bytes, 0)));
  }

  void give_back(Dim offset, Dim bytes) { free_.emplace(bytes.bits(), offset); }

  Dim size() const { return size_; }

 private:
  std::multimap<int64_t, Dim> free_;
  Dim size_ = 0;
};

}  // namespace

Dim plan_memory(std::span<const Step> steps, std::span<Buffer> buffers) {
  std::map<BufferId, int> uses_left;
  for (const Step& step : steps) {
    for (const auto& [id, offset] : step.buffers) {
      if (buffers[id].place == Buffer::Place::arena && buffers[id].bytes != 0) ++uses_left[id];
    }
  }

  Arena arena;
  Shelves shelves;
  std::set<BufferId> placed;
  for (const Step& step : steps) {
    for (const auto& [id, unused] : step.buffers) {
      if (!uses_left.contains(id) || !placed.insert(id).second) continue;
      const Dim bytes = buffers[id].bytes;
      buffers[id].offset =
          bytes.is_symbolic() ? shelves.take(bytes) : Dim(arena.take(aligned(bytes)));
    }
    for (const auto& [id, unused] : step.buffers) {
      if (!placed.contains(id) || --uses_left[id] > 0) continue;
      const Buffer& buffer = buffers[id];
      buffer.bytes.is_symbolic() ? shelves.give_back(buffer.offset, buffer.bytes)
                                 : arena.give_back(buffer.offset, aligned(buffer.bytes));
    }
  }

  for (const BufferId id : placed) {
    if (buffers[id].bytes.is_symbolic()) buffers[id].offset += arena.size();
  }
  return shelves.size() + arena.size();
}

}  // namespace reel
