#pragma once

#include "backends/cpu/llvm/machine.h"
#include "jit/lower/lower.h"

namespace llvm {
class Module;
}

namespace reel::host {

/// Adds a function for each distinct kernel of `plan`, and the `EntryPoint` that calls them in
/// turn.
void emit_plan(const Plan& plan, const Machine& machine, llvm::Module& module);

}  // namespace reel::host
