#include "backends/cpu/onednn/scope.h"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include "backends/cpu/level.h"

namespace reel::host {
namespace {

/// oneDNN accepts a limit only before its first use, which the host program may have made.
bool limit_instruction_set() {
  if (!level_is_forced() || level() == Level::v4) return false;
  const dnnl_cpu_isa_t limit = level() == Level::v3 ? dnnl_cpu_isa_avx2 : dnnl_cpu_isa_sse41;
  return dnnl_set_max_cpu_isa(limit) == dnnl_success;
}

}  // namespace

OnednnScope::OnednnScope() : callers_threads_(omp_get_max_threads()) {
  [[maybe_unused]] static const bool limited = limit_instruction_set();
  omp_set_num_threads(1);
}

OnednnScope::~OnednnScope() { omp_set_num_threads(callers_threads_); }

}  // namespace reel::host
