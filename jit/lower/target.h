#pragma once

#include "jit/lower/loop_ir.h"

namespace reel {

/// What lowering needs to know of a back end.
struct Target {
  /// Whether it generates this product, with `columns` columns, or leaves it to a library.
  bool (*generates)(const Contraction& contraction, Dim columns) = nullptr;
};

}  // namespace reel
