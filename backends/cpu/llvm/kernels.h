// A kernel of the loop IR as a native function, `void(void* const* parameters, int64 begin, int64
// end)`. It does the units of work from `begin` up to `end`, which is at least one. `parameters`
// holds the call's `Frame`, then the kernel's own. No result depends on how the units are shared.
#pragma once

#include "backends/cpu/llvm/expr_emitter.h"
#include "backends/cpu/llvm/module.h"

namespace reel::host {

/// What the body of a kernel is emitted from.
struct KernelContext {
  Builder& b;
  ExprEmitter& exprs;
  const Kernel& kernel;
  Value begin, end;
};

/// A map or rows kernel.
Units emit_loops(const KernelContext& context);
Units emit_contraction(const KernelContext& context);

/// The rough instructions for one element.
Dim element_cost(const Kernel& kernel);

std::vector<ExprId> stored_values(std::span<const Store> stores);

}  // namespace reel::host
