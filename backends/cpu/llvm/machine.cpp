#include "backends/cpu/llvm/machine.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "backends/cpu/level.h"
#include "lib/core/immortal.h"

namespace reel::host {
namespace {

struct ThisMachine : Machine {
  ThisMachine() {
    cpu = level_is_forced() ? std::string(name_of(level())) : llvm::sys::getHostCPUName().str();
    if (!level_is_forced()) {
      std::vector<std::string> flags;
      for (const auto& flag : llvm::sys::getHostCPUFeatures()) {
        flags.push_back((flag.second ? "+" : "-") + flag.first().str());
      }
      std::ranges::sort(flags);
      features = llvm::join(flags, ",");
    }
    if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) cache_bytes = bytes;
    has_fma = converts_float16 = level() >= Level::v3;
    has_mask_registers = level() == Level::v4;
    if (level() >= Level::v3) vector_bytes = level() == Level::v4 ? 64 : 32;
    if (level() == Level::v4) vector_registers = 32;
  }
};

}  // namespace

const Machine& this_machine() { return immortal<ThisMachine>(); }

}  // namespace reel::host
