#include "backends/cpu/llvm/compiler.h"

#include "lib/core/fail.h"

namespace reel::host {

std::unique_ptr<Executable> compile(const GraphData& /*graph*/) {
  fail("compile: this build of reel has no compiler");
}

}  // namespace reel::host
