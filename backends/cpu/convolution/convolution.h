// The convolution kernels. convolution.cpp cuts a call into one `Convolution` for each thread,
// which oneDNN runs where it is fast, and unfolding.cpp otherwise.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lib/ir/backend.h"
#include "lib/ops/convolution.h"
#include "lib/ops/window.h"

namespace reel::host {

/// One axis of the image.
struct Sweep : Window {
  /// How far the last window reaches beyond the image; negative if it stops short.
  int64_t overhang() const { return ((count - 1) * stride) + span() - padding - length; }

  friend auto operator<=>(const Sweep&, const Sweep&) = default;

  int64_t length;  ///< Of the image.
  int64_t count;   ///< Of the windows.
};

/// All that decides how a convolution is best computed. No array is empty.
struct Geometry {
  int64_t window_elements() const { return inputs / groups * down.size * across.size; }

  friend auto operator<=>(const Geometry&, const Geometry&) = default;

  ConvolutionRole output;
  DType dtype;
  int64_t batch, inputs, outputs, groups;
  Sweep down, across;
};

struct Convolution : Geometry {
  std::array<std::byte*, 3> arrays;  ///< Contiguous, by `ConvolutionRole`.
};

void run_convolution(const KernelCall& call);

/// By products with the unfolded windows, on the calling thread.
void convolve_by_unfolding(const Convolution& convolution);

}  // namespace reel::host
