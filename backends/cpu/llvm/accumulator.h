#pragma once

#include "backends/cpu/llvm/builder.h"

namespace reel::host {

/// A running sum, maximum or minimum, in each of some lanes.
class Accumulator {
 public:
  /// Starts at the identity. `reduction` is a row total or a fold.
  Accumulator(Builder& b, const Expr& reduction, int width, Dim terms_in_a_lane);

  /// Takes in the lanes of `value` that are in use.
  void add(Value value, const Lanes& lanes);

  Value each_lane();
  Value all_lanes();

 private:
  Value combine(Value next, Value total);

  Builder& b_;
  const Primitive* primitive_;
  DType dtype_, working_dtype_;
  llvm::Type* type_;
  Value total_;
};

}  // namespace reel::host
