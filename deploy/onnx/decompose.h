// What ONNX or the kernels of ONNX Runtime lack, written in reel's own operations. Each rule is
// traced, and gives the outputs of the operation, or nothing if it does not apply.
//
// Within a primitive's own decomposition, that primitive is the bare operator. So `kMax` there may
// lose a NaN, `kCast` does not saturate, and `kRemainder` of floats truncates.
#pragma once

#include "jit/control/closure.h"

namespace reel::deploy::onnx {

/// The same primitive in int32, int64, float32 or float64, for which kernels exist.
Tensors in_kernel_dtypes(const Operation& operation);

/// For an operation that `in_kernel_dtypes` leaves alone.
Tensors decompose(const Operation& operation);

// Its parts, in the files of these names.

Tensor decompose_elementary(const Operation& operation);
Tensor decompose_special(const Operation& operation);
Tensors decompose_convolution(const Operation& operation);
Tensors decompose_matrices(const Operation& operation);

}  // namespace reel::deploy::onnx
