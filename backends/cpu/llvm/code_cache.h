// Machine code kept on disk from one process to the next.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/llvm/machine.h"
#include "jit/lower/plan.h"

namespace reel::host {

/// What `object_code` gives, from the disk if it is there. `to_string(plan)` is the key, so it must
/// hold all that the emitters read.
std::vector<std::string> cached_object_code(const Plan& plan, const Machine& machine);

}  // namespace reel::host
