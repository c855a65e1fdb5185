#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace reel {

/// Maps the ids of tensors or variables to small numbers, by open addressing.
class IdTable {
 public:
  static constexpr int32_t kAbsent = -1;

  int32_t find(uint64_t id) const { return cells_.empty() ? kAbsent : cells_[place(id)].value; }

  void set(uint64_t id, int32_t value) {
    // Half of the cells stay free, which keeps the searches for absent ids short.
    if (2 * ++count_ > cells_.size()) grow();
    cells_[place(id)] = {id, value};
  }

 private:
  struct Cell {
    uint64_t id = 0;
    int32_t value = kAbsent;
  };

  /// The cell that holds `id`, or the free one where it belongs.
  size_t place(uint64_t id) const {
    // Ids come in runs, which multiplying by the golden ratio spreads evenly.
    size_t at = (id * 0x9e3779b97f4a7c15) >> shift_;
    while (cells_[at].value != kAbsent && cells_[at].id != id) at = (at + 1) & (cells_.size() - 1);
    return at;
  }

  [[gnu::noinline]] void grow() {
    const size_t size = cells_.empty() ? 64 : 4 * cells_.size();
    shift_ = 64 - std::countr_zero(size);
    for (const Cell& cell : std::exchange(cells_, std::vector<Cell>(size))) {
      if (cell.value != kAbsent) cells_[place(cell.id)] = cell;
    }
  }

  std::vector<Cell> cells_;
  size_t count_ = 0;
  int shift_ = 0;
};

}  // namespace reel
