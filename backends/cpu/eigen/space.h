// Walking several strided arrays at once. A `Space` is a nest of loops with a stride in each array;
// a `Cursor` steps through one, and a `Tiling` cuts its two innermost loops into rectangles.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lib/core/storage.h"

namespace reel::host {

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// One number for each of `N` arrays.
template <size_t N>
using Offsets = std::array<int64_t, N>;

/// One loop.
template <size_t N>
struct Extent {
  int64_t size = 1;
  Offsets<N> strides{};
};

/// Loops, outermost first.
template <size_t N>
class Space : public SmallVector<Extent<N>> {
 public:
  /// Adds an innermost loop. It joins the one before if every array runs on from one to the other.
  void nest(const Extent<N>& inner) {
    if (inner.size == 1) return;
    bool joins = !this->empty();
    for (size_t i = 0; joins && i < N; ++i) {
      joins = this->back().strides[i] == inner.strides[i] * inner.size;
    }
    if (joins) {
      this->back() = {this->back().size * inner.size, inner.strides};
    } else {
      this->push_back(inner);
    }
  }

  /// Removes the innermost loop. With none left, that is a loop of one step.
  Extent<N> take_innermost() {
    if (this->empty()) return {};
    const Extent<N> innermost = this->back();
    this->pop_back();
    return innermost;
  }

  int64_t count() const {
    int64_t product = 1;
    for (const Extent<N>& extent : *this) product *= extent.size;
    return product;
  }
};

/// The stride with which `array` follows `axis` of a shape of `rank` axes to which it broadcasts.
inline int64_t broadcast_stride(const Array& array, size_t axis, size_t rank) {
  if (axis + array.shape.size() < rank) return 0;
  const size_t own = axis + array.shape.size() - rank;
  return array.shape[own] == 1 ? 0 : array.strides[own];
}

/// A point of a space that is not empty, in row-major order.
template <size_t N>
class Cursor {
 public:
  Cursor(const Space<N>& space, int64_t position) : space_(space), index_(space.size()) {
    for (size_t axis = space.size(); position != 0 && axis-- > 0;) {
      move(axis, position % space[axis].size);
      position /= space[axis].size;
    }
  }

  const Offsets<N>& offsets() const { return offsets_; }

  void advance() {
    for (size_t axis = space_.size(); axis-- > 0;) {
      if (index_[axis] + 1 < space_[axis].size) {
        move(axis, 1);
        return;
      }
      move(axis, -index_[axis]);
    }
  }

 private:
  void move(size_t axis, int64_t steps) {
    index_[axis] += steps;
    for (size_t i = 0; i < N; ++i) offsets_[i] += steps * space_[axis].strides[i];
  }

  const Space<N>& space_;
  Ints index_;
  Offsets<N> offsets_{};
};

template <size_t N>
struct Tile {
  Offsets<N> offsets;  ///< Of its first element.
  int64_t rows, columns;
};

/// A space that is not empty, as tiles in row-major order. They are the units that threads share.
template <size_t N>
class Tiling {
 public:
  /// Until `cut`, a tile spans both innermost loops.
  explicit Tiling(Space<N> space)
      : outer_(std::move(space)),
        columns_(outer_.take_innermost()),
        rows_(outer_.take_innermost()),
        height_(rows_.size),
        width_(columns_.size) {}

  void cut(int64_t height, int64_t width) {
    height_ = std::clamp<int64_t>(height, 1, rows_.size);
    width_ = std::clamp<int64_t>(width, 1, columns_.size);
  }

  /// Into tiles of at most `elements`, which are whole rows or lie within one.
  void cut_in_order(int64_t elements) { cut(elements / columns_.size, elements); }

  const Extent<N>& rows() const { return rows_; }
  const Extent<N>& columns() const { return columns_; }
  int64_t count() const { return outer_.count() * down() * across(); }

  /// Calls `visit(tile)` for the tiles numbered from `begin` up to `end`.
  template <class Visit>
  void for_each(int64_t begin, int64_t end, const Visit& visit) const {
    int64_t column = begin % across() * width_;
    int64_t row = begin / across() % down() * height_;
    Cursor<N> cursor(outer_, begin / across() / down());
    for (int64_t number = begin; number < end; ++number) {
      Tile<N> tile{cursor.offsets(), std::min(height_, rows_.size - row),
                   std::min(width_, columns_.size - column)};
      for (size_t i = 0; i < N; ++i) {
        tile.offsets[i] += (row * rows_.strides[i]) + (column * columns_.strides[i]);
      }
      visit(tile);
      column += width_;
      if (column < columns_.size) continue;
      column = 0;
      row += height_;
      if (row < rows_.size) continue;
      row = 0;
      cursor.advance();
    }
  }

 private:
  int64_t down() const { return divide_up(rows_.size, height_); }
  int64_t across() const { return divide_up(columns_.size, width_); }

  Space<N> outer_;
  Extent<N> columns_, rows_;
  int64_t height_, width_;
};

}  // namespace reel::host
