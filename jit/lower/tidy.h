#pragma once

#include <vector>

#include "jit/lower/loop_ir.h"

namespace reel {

/// Brings a kernel to the form in which equal ones have equal text: no dead expressions, one long
/// row where that serves, and parameters numbered from zero. Returns each parameter's old number.
std::vector<int32_t> tidy(Kernel& kernel);

}  // namespace reel
