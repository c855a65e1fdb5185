// Building a kernel's expressions, each once, and the arithmetic of indices.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "jit/lower/loop_ir.h"

namespace reel {

Index operator+(const Index& a, const Index& b);
Index operator*(const Index& index, Dim factor);

/// An index for each axis of a value.
using Coordinates = std::vector<Index>;

class Expressions {
 public:
  struct Division {
    Index quotient, remainder;
  };

  const Expr& operator[](ExprId id) const { return exprs_[static_cast<size_t>(id)]; }
  size_t size() const { return exprs_.size(); }

  /// The id of an equal expression, or else of a new one. Fills in `varies`.
  ExprId add(Expr expr);
  /// Forgets all expressions from the id `size` on.
  void truncate(size_t size);
  std::vector<Expr> release() && { return std::move(exprs_); }

  ExprId constant(DType dtype, uint64_t bits);
  ExprId position(const Index& index);
  ExprId apply(const Primitive& primitive, DType dtype, ExprId a, ExprId b = kNoExpr,
               ExprId c = kNoExpr);

  /// Zero if the extent is 1.
  Index counter(Counter which, Dim extent);
  Index subscript(ExprId value, Dim extent);

  /// Uses what is known of the atoms' ranges, so that a division is left only where it must be. The
  /// result holds wherever `index` is not negative.
  Division divide(const Index& index, Dim divisor);

  /// The row-major offset of `at` in `shape`, and the reverse.
  Index flatten(const Coordinates& at, const Shape& shape) const;
  Coordinates unflatten(Index offset, const Shape& shape);

  /// Whether `index` lies from 0 up to `bound`, whatever its atoms are.
  bool is_below(const Index& index, Dim bound) const;

  /// Whether the columns enter `index` through a division, which vector code cannot load in a run.
  bool divides_columns(const Index& index) const;

 private:
  struct Range {
    Dim lowest, highest;
  };

  std::optional<Range> range_of(const Index& index) const;
  std::optional<Dim> highest_of(ExprId atom) const;
  Division divide_rest(const Index& rest, Dim divisor);
  Index recombine(Index index) const;

  std::vector<Expr> exprs_;
  std::unordered_multimap<uint64_t, ExprId> by_hash_;
};

}  // namespace reel
