#pragma once

#include "backends/cpu/eigen/loops/loops.h"

namespace reel::host {

/// A float32 `ProductLoop` by oneDNN, on the calling thread. It fails only for lack of memory.
bool onednn_product(const Product& product) noexcept;

}  // namespace reel::host
