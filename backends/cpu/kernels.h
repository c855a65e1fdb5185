// The precompiled kernels. Eager operations run them, and compiled code calls those that it does
// not generate itself.
#pragma once

#include <cstdint>

#include "lib/ir/backend.h"

namespace reel::host {

void run_kernel(const KernelCall& call);

/// Computes `count` contiguous elements on the calling thread. Input `i` is one element, used
/// throughout, if bit `i` of `scalars` is set. An element's result does not depend on its position.
using ElementwiseLoop = void (*)(void* output, const void* const* inputs, unsigned scalars,
                                 int64_t count);

/// The loop of an elementwise primitive whose last input has `dtype`, which is no half type. Null
/// if there is none.
ElementwiseLoop elementwise_loop(const Primitive& primitive, DType dtype);

}  // namespace reel::host
