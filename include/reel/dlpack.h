// Tensors to and from other frameworks with no copy, by DLPack.
#pragma once

#include <dlpack/dlpack.h>

#include "reel/tensor.h"

namespace reel {

/// Lends the elements of `x`, which stay alive until the consumer calls the result's `deleter`.
/// The consumer must not write them. Only a tensor with a reversed axis is copied.
DLManagedTensor* to_dlpack(const Tensor& x);

/// Takes over `managed`, and calls its `deleter` when the tensor and all views of it are gone. The
/// producer must not write the elements until then. If this throws, `managed` is still the
/// caller's.
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace reel
