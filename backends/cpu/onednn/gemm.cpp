#include "backends/cpu/onednn/gemm.h"

#include <oneapi/dnnl/dnnl.h>

#include "backends/cpu/onednn/scope.h"

namespace reel::host {

// `dnnl_sgemm` needs no descriptors, so it is the same in oneDNN 2 and 3, and starts sooner than a
// cached matmul primitive.
bool onednn_product(const Product& product) noexcept {
  const auto& [a, b, output, output_stride, rows, depth, columns] = product;
  const OnednnScope scope;
  return dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, depth, 1,
                    static_cast<const float*>(a.data), a.stride, static_cast<const float*>(b.data),
                    b.stride, 0, static_cast<float*>(output), output_stride) == dnnl_success;
}

}  // namespace reel::host
