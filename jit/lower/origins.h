#pragma once

#include <vector>

#include "jit/lower/fusion.h"
#include "jit/lower/plan.h"

namespace reel {

/// For each group, its roots and the operations that were inlined into them.
std::vector<std::vector<Origin>> origins_of_groups(const Roots& roots, const Fusion& fusion);

}  // namespace reel
