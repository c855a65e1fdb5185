// IDX, the format of MNIST: two zero bytes, a type code, the rank, each size in 32 bits, then the
// elements in row-major order. All numbers are big-endian.
#pragma once

#include "io/input_file.h"
#include "reel/tensor.h"

namespace reel::io {

bool is_idx(InputFile& file);

/// Reads all of a file that `is_idx`.
Tensor read_idx(InputFile& file);

}  // namespace reel::io
