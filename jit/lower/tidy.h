#pragma once

#include <vector>

#include "jit/lower/loop_ir.h"

namespace reel {

/// Brings a kernel to the form in which equal ones have equal text: no dead expressions, one long
/// row where that serves, and parameters that are numbered from zero and point at their first use.
/// Returns the argument of each parameter, whose `buffer` is the parameter's old number.
std::vector<Argument> tidy(Kernel& kernel);

}  // namespace reel
