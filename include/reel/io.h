// Files. A reader tells formats by their content, and names the file and the cause when it refuses.
#pragma once

#include <string>

#include "reel/tensor.h"

namespace reel::io {

/// The tensor in an IDX file, as MNIST's are, with the file's dtype. The file may be gzipped.
Tensor load_tensor(const std::string& path);

}  // namespace reel::io
