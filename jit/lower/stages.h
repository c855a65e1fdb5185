// A kernel under construction. Each root joins it as a *stage*: the root's index is pushed through
// the inlined values down to loads, so that all movement becomes index arithmetic.
#pragma once

#include <unordered_map>
#include <vector>

#include "jit/lower/expressions.h"
#include "jit/lower/roots.h"

namespace reel {

/// Until it is finished, a kernel's parameters are the graph's values.
class KernelBuilder {
 public:
  /// Starts with the loops that suit `first`, and with that stage.
  KernelBuilder(const Roots& roots, const Node& first);

  /// Adds a stage, if it fits these loops and needs from earlier stages only the element at hand.
  /// Otherwise nothing changes.
  bool try_add(const Node& node);

  /// Whether storing `stage` over the memory of `value` would leave this kernel's loads of `value`
  /// as they are.
  bool can_overwrite(ValueId value, ValueId stage) const;

  /// Drops the stores for which `is_stored` is false and the expressions that no store needs.
  /// `parameters` receives the value behind each parameter.
  Kernel finish(const std::vector<bool>& is_stored, std::vector<Argument>& parameters) const;

 private:
  struct Loops {
    friend bool operator==(const Loops&, const Loops&) = default;

    Dim rows, columns;
  };

  Loops natural_loops(const Node& node) const;
  bool fits(const Node& node) const;
  /// Returns false, leaving stray expressions, if the stage cannot share the loops.
  bool add(const Node& node, bool is_first);

  const Roots& roots_;
  Kernel kernel_;
  Expressions exprs_;
  /// For each root computed here, its place among the stores; -1 if other stages cannot read it.
  std::unordered_map<ValueId, int> stages_;
  bool has_row_totals_ = false;
};

}  // namespace reel
