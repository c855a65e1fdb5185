#pragma once

#include "reel/tree.h"

namespace reel::nn {

struct LinearOptions {
  bool bias = true;
  DType dtype = float32;
};

/// An affine map of the last axis. Its variables start uniform within ±1/√in_features.
struct Linear {
  Linear(Dim in_features, Dim out_features, const LinearOptions& options = {});

  /// From [..., in_features] to [..., out_features].
  Tensor operator()(const Tensor& x) const;

  Variable weight;  ///< [out_features, in_features].
  Variable bias;    ///< [out_features], or nothing.
  REEL_FIELDS(weight, bias)
};

}  // namespace reel::nn
