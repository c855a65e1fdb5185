// What lowering leaves for a GPU. Each step of such a plan that computes is one of these:
//   a kernel with no contraction;
//   a `kMatmul` for cuBLAS, as products.h describes it;
//   a convolution for cuDNN, on arrays whose channels lie last, or in float64 first;
//   an operation that `has_routine`;
//   any other operation, which the host runs.
#pragma once

#include "jit/lower/plan.h"

namespace reel::cuda {

Plan lower_for_gpu(const GraphData& graph);

}  // namespace reel::cuda
