#pragma once

#include <string>
#include <vector>

#include "backends/cpu/llvm/machine.h"
#include "jit/lower/plan.h"

namespace reel::host {

/// Registers this processor's target with LLVM, once.
void start_llvm();

/// The bytes of object files that together define the plan's `EntryPoint`.
std::vector<std::string> object_code(const Plan& plan, const Machine& machine);

/// The same code as text.
std::string assembly_code(const Plan& plan, const Machine& machine);

}  // namespace reel::host
