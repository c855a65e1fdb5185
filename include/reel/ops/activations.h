// Activations and normalizations that are composed of other operations.
#pragma once

#include "reel/tensor.h"

namespace reel {

struct GeluOptions {
  bool approximate = false;  ///< Use the tanh formula in place of the normal distribution's.
};

/// `x` times the probability that a standard normal draw is below `x`.
Tensor gelu(const Tensor& x, const GeluOptions& options = {});

struct LayerNormOptions {
  double eps = 1e-5;  ///< Added to the variance.
};

/// Gives the last axis mean 0 and variance 1, then multiplies by `weight` and adds `bias`. Each is
/// as long as that axis, or holds nothing.
Tensor layer_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {},
                  const LayerNormOptions& options = {});

}  // namespace reel
