#include "backends/cpu/llvm/module.h"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <string>
#include <unordered_map>

#include "backends/cpu/llvm/kernels.h"
#include "lib/core/fail.h"

namespace reel::host {
namespace {

llvm::Function& declare(llvm::Module& module, const std::string& name, llvm::Type* result,
                        llvm::ArrayRef<llvm::Type*> parameters, const Machine& machine) {
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                             llvm::Function::ExternalLinkage, name, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("prefer-vector-width", std::to_string(8 * machine.vector_bytes));
  // A kernel's stack may be larger than the guard page that ends a thread's.
  function->addFnAttr("probe-stack", "inline-asm");
  return *function;
}

llvm::Function& kernel_function(size_t number, const Machine& machine, llvm::Module& module) {
  const std::string name = kernel_name(number);
  if (llvm::Function* known = module.getFunction(name)) return *known;
  llvm::IRBuilder<> types(module.getContext());
  return declare(module, name, types.getVoidTy(),
                 {types.getPtrTy(), types.getInt64Ty(), types.getInt64Ty()}, machine);
}

class EntryEmitter {
 public:
  EntryEmitter(const Plan& plan, const DistinctKernels& distinct, std::span<const Units> units,
               const Machine& machine, llvm::Module& module)
      : plan_(plan),
        distinct_(distinct),
        units_(units),
        module_(module),
        entry_(declare(module, kEntryName, llvm::Type::getInt32Ty(module.getContext()),
                       {llvm::PointerType::get(module.getContext(), 0)}, machine)),
        b_(entry_, machine) {
    // It only moves pointers about, and may be very long.
    entry_.addFnAttr(llvm::Attribute::OptimizeNone);
    entry_.addFnAttr(llvm::Attribute::NoInline);
  }

  void emit() {
    b_.set_frame(entry_.getArg(0));
    size_t most_buffers = 0;
    for (const Step& step : plan_.steps) most_buffers = std::max(most_buffers, step.buffers.size());
    parameters_ = b_.local(b_.getPtrTy(), static_cast<int64_t>(most_buffers) + 1);
    b_.CreateStore(b_.frame(), parameters_);
    for (size_t i = 0; i < plan_.steps.size(); ++i) emit_step(i);
    b_.CreateRet(b_.getInt32(0));
  }

 private:
  Value pointer_to(const Buffer& buffer) {
    if (buffer.place == Buffer::Place::arena) {
      return b_.address(b_.frame_field(Frame::kArena), uint8, b_.size(buffer.offset));
    }
    Value table = b_.frame_field(buffer.place == Buffer::Place::argument ? Frame::kArguments
                                                                         : Frame::kConstants);
    return b_.CreateLoad(b_.getPtrTy(), b_.CreateConstGEP1_64(b_.getPtrTy(), table, buffer.number));
  }

  void emit_step(size_t number) {
    const Step& step = plan_.steps[number];
    for (size_t i = 0; i < step.buffers.size(); ++i) {
      const auto& [buffer, offset] = step.buffers[i];
      Value pointer = b_.address(pointer_to(plan_.buffers[buffer]), uint8, b_.size(offset));
      b_.CreateStore(pointer, b_.CreateConstGEP1_64(b_.getPtrTy(), parameters_, i + 1));
    }
    const bool is_kernel = std::holds_alternative<Kernel>(step.work);
    if (is_kernel) {
      launch(distinct_.number_of_step[number]);
    } else {
      b_.call_runtime(kRunLibrary, {parameters_, b_.getInt64(number)});
    }
    // Any library call can run out of memory.
    if (step.can_fail || !is_kernel) return_if_failed();
  }

  void launch(size_t kernel) {
    const auto& [count, cycles] = units_[kernel];
    llvm::Function* function = &kernel_function(kernel, b_.machine, module_);
    if (count.is_symbolic() || cycles.is_symbolic() ||
        (count > 1 && count * cycles >= 2 * kCyclesForAThread)) {
      b_.call_runtime(kRunParallel, {function, parameters_, b_.size(count), b_.size(cycles)});
    } else {
      b_.CreateCall(function, {parameters_, b_.integer(0), b_.size(count)});
    }
  }

  void return_if_failed() {
    llvm::BasicBlock* failed = llvm::BasicBlock::Create(b_.getContext(), "", &entry_);
    llvm::BasicBlock* next = llvm::BasicBlock::Create(b_.getContext(), "", &entry_);
    Value status = b_.CreateLoad(b_.getInt32Ty(), b_.frame_field(Frame::kStatus));
    b_.CreateCondBr(b_.CreateIsNotNull(status), failed, next);
    b_.SetInsertPoint(failed);
    b_.CreateRet(status);
    b_.SetInsertPoint(next);
  }

  const Plan& plan_;
  const DistinctKernels& distinct_;
  std::span<const Units> units_;
  llvm::Module& module_;
  llvm::Function& entry_;
  Builder b_;
  Value parameters_ = nullptr;
};

}  // namespace

DistinctKernels::DistinctKernels(const Plan& plan) : number_of_step(plan.steps.size()) {
  std::unordered_map<std::string, size_t> numbers;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const auto* kernel = std::get_if<Kernel>(&plan.steps[i].work);
    if (kernel == nullptr) continue;
    const auto [entry, added] = numbers.try_emplace(to_string(*kernel), kernels.size());
    if (added) kernels.push_back(kernel);
    number_of_step[i] = entry->second;
  }
}

std::string kernel_name(size_t number) { return text("reel_kernel_{}", number); }

Units emit_kernel(const Kernel& kernel, size_t number, const Machine& machine,
                  llvm::Module& module) {
  llvm::Function& function = kernel_function(number, machine, module);
  Builder b(function, machine);
  ExprEmitter exprs(b, kernel, function.getArg(0));
  const KernelContext context{b, exprs, kernel, function.getArg(1), function.getArg(2)};
  const Units units = kernel.contraction ? emit_contraction(context) : emit_loops(context);
  b.CreateRetVoid();
  return units;
}

void emit_entry(const Plan& plan, const DistinctKernels& distinct, std::span<const Units> units,
                const Machine& machine, llvm::Module& module) {
  EntryEmitter(plan, distinct, units, machine, module).emit();
}

}  // namespace reel::host
