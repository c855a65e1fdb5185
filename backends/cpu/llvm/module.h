// A plan as LLVM functions: one for each distinct kernel, and the entry point that calls them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "backends/cpu/llvm/machine.h"
#include "jit/lower/plan.h"

namespace llvm {
template <class T>
class ArrayRef;
class Function;
class Module;
class Type;
class Value;
}  // namespace llvm

namespace reel::host {

class Builder;

/// How a kernel's work is cut up for threads.
struct Units {
  Dim count;
  Dim cycles;  ///< A rough time for one.
};

/// A plan's kernels, of which equal ones count once.
struct DistinctKernels {
  explicit DistinctKernels(const Plan& plan);

  std::vector<const Kernel*> kernels;
  std::vector<size_t> number_of_step;  ///< For each step that is a kernel.
};

std::string kernel_name(size_t number);

llvm::Function& declare(llvm::Module& module, const std::string& name, llvm::Type* result,
                        llvm::ArrayRef<llvm::Type*> parameters, const Machine& machine);
/// A `RangeFunction`, such as a kernel. Declares it in `module` if need be.
llvm::Function& range_function(const std::string& name, const Machine& machine,
                               llvm::Module& module);

Units emit_kernel(const Kernel& kernel, size_t number, const Machine& machine,
                  llvm::Module& module);

/// Whether the sizes at hand make `dim` too large for 64 bits, so that `Builder::size` wraps.
llvm::Value* overflows(Builder& b, Dim dim);
/// Whether the sizes at hand fail the `kRequire` with these attributes, or overflow it.
llvm::Value* breaks_requirement(Builder& b, const Attributes& requirement);

/// The entry point and the procedures that it runs. The kernels may be in other modules; `units`
/// has what `emit_kernel` returned for each.
void emit_entry(const Plan& plan, const DistinctKernels& distinct, std::span<const Units> units,
                const Machine& machine, llvm::Module& module);

/// The kernels and the entry point, all in one module.
void emit_plan(const Plan& plan, const Machine& machine, llvm::Module& module);

}  // namespace reel::host
