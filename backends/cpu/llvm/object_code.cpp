#include "backends/cpu/llvm/object_code.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <array>
#include <deque>
#include <future>
#include <mutex>
#include <vector>

#include "backends/cpu/llvm/module.h"
#include "backends/cpu/llvm/object_file.h"
#include "lib/core/fail.h"
#include "lib/core/fork.h"
#include "reel/runtime.h"

namespace reel::host {
namespace {

/// Setting LLVM up for another thread takes about as long as compiling one kernel.
constexpr size_t kKernelsForAThread = 2;

}  // namespace

void start_llvm() {
  static std::once_flag started;
  std::call_once(started, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // The parts of a wide vector come interleaved, which the schedulers would undo to save
    // registers. Shrink wrapping may put a prologue where r11 is live, and LLVM 19's probe of a
    // large frame then overwrites it. This LLVM is reel's own copy, so its options reach no other.
    const std::array options = {"reel", "-enable-misched=false", "-enable-post-misched=false",
                                "-disable-post-ra", "-enable-shrink-wrap=false"};
    llvm::cl::ParseCommandLineOptions(options.size(), options.data(), "", &llvm::nulls());
  });
}

std::vector<std::string> object_code(const Plan& plan, const Machine& machine) {
  start_llvm();
  const DistinctKernels distinct(plan);
  const size_t count = distinct.kernels.size();
  std::deque<ObjectFile> files;
  for (size_t i = std::clamp<size_t>(count / kKernelsForAThread, 1, num_threads()); i > 0; --i) {
    files.emplace_back(machine);
  }
  std::vector<Units> units;
  for (size_t i = 0; i < count; ++i) {
    ObjectFile& smallest = *std::ranges::min_element(files, {}, &ObjectFile::instructions);
    units.push_back(emit_kernel(*distinct.kernels[i], i, machine, smallest.module));
    smallest.instructions += smallest.module.getFunction(kernel_name(i))->getInstructionCount();
  }
  emit_entry(plan, distinct, units, machine, files.back().module);

  std::vector<std::future<std::string>> pending;
  for (ObjectFile& file : files) {
    const auto policy = pending.empty() ? std::launch::deferred : std::launch::async;
    pending.push_back(
        std::async(policy, &ObjectFile::generate, &file, llvm::CodeGenFileType::ObjectFile));
  }
  std::vector<std::string> objects(pending.size());
  std::ranges::transform(pending, objects.begin(), &std::future<std::string>::get);
  return objects;
}

std::string assembly_code(const Plan& plan, const Machine& machine) {
  const ForkGuard guard;
  start_llvm();
  ObjectFile file(machine);
  emit_plan(plan, machine, file.module);
  return file.generate(llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace reel::host
