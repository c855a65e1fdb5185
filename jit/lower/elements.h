#pragma once

#include <unordered_map>
#include <vector>

#include "jit/lower/expressions.h"
#include "jit/lower/roots.h"

namespace reel {

/// Writes an element of a value as an expression, by pushing its coordinates to its producers.
class ElementBuilder {
 public:
  /// `stages` and `stores` say which roots the kernel itself computes, as in `KernelBuilder`.
  ElementBuilder(const Roots& roots, Expressions& exprs,
                 const std::unordered_map<ValueId, int>& stages, const std::vector<Store>& stores)
      : roots_(roots), exprs_(exprs), stages_(stages), stores_(stores) {}

  /// Reads a root, or expands an inlined value. Where `guard` is false the coordinates may be out
  /// of bounds, and the result means nothing.
  ExprId element(ValueId value, const Coordinates& at, ExprId guard = kNoExpr);

  /// Computes the output of `node` from its inputs.
  ExprId expand(const Node& node, const Coordinates& at, ExprId guard = kNoExpr);

  /// Some element needed another element of a root that the same kernel computes.
  bool reads_ahead = false;
  /// Some load's columns lie behind a division.
  bool divides_columns = false;

 private:
  struct Known {
    Coordinates at;
    ExprId guard, result;
  };

  const Shape& shape_of(ValueId value) const { return roots_.graph.spec(value).shape; }
  ExprId load(ValueId value, const Coordinates& at, ExprId guard);
  ExprId broadcast_element(ValueId value, const Coordinates& at, ExprId guard);
  ExprId elementwise(const Node& node, const Coordinates& at, ExprId guard);
  ExprId multiply_add(const Node& node, const Coordinates& at, ExprId guard);
  ExprId check(const Node& node, const Coordinates& at);
  ExprId concatenated(const Node& node, const Coordinates& at, ExprId guard);
  ExprId padded(const Node& node, const Coordinates& at, ExprId guard);
  Coordinates before_view(const Node& node, const Coordinates& at);
  ExprId within(const Index& index, Dim size);
  ExprId both(ExprId a, ExprId b);

  const Roots& roots_;
  Expressions& exprs_;
  const std::unordered_map<ValueId, int>& stages_;
  const std::vector<Store>& stores_;
  std::unordered_map<ValueId, std::vector<Known>> known_;
};

}  // namespace reel
