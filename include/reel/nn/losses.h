#pragma once

#include "reel/tensor.h"

namespace reel::nn {

/// The mean of `-log_softmax(logits)` at each label. The classes lie on the last axis of `logits`,
/// and `labels` has the other axes. A label outside [0, classes) throws.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);

}  // namespace reel::nn
