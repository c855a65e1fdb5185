#include "backends/cpu/onednn/gemm.h"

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

// `dnnl_sgemm` needs no descriptors, so it is the same in oneDNN 2 and 3, and starts sooner than a
// cached matmul primitive. reel cuts products up itself: its own threads obey its own settings.
bool onednn_product(const Product& product) noexcept {
  [[maybe_unused]] static const bool limited = limit_instruction_set();
  const auto& [a, b, output, output_stride, rows, depth, columns] = product;
  const int callers_threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const dnnl_status_t status =
      dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, depth, 1,
                 static_cast<const float*>(a.data), a.stride, static_cast<const float*>(b.data),
                 b.stride, 0, static_cast<float*>(output), output_stride);
  omp_set_num_threads(callers_threads);
  return status == dnnl_success;
}

}  // namespace reel::host
