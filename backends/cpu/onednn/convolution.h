#pragma once

#include "backends/cpu/convolution/convolution.h"

namespace reel::host {

/// A float32 convolution by oneDNN, on the calling thread. Does nothing and returns false if oneDNN
/// has no fast code for it.
bool onednn_convolve(const Convolution& convolution);

}  // namespace reel::host
