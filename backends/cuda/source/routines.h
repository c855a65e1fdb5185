// Kernels for the operations that the loop IR cannot express: scatters, scans and searches.
#pragma once

#include "backends/cuda/source/writer.h"
#include "jit/lower/plan.h"

namespace reel::cuda {

bool is_scatter(const Primitive& primitive);
bool has_routine(const LibraryCall& call);

/// A scatter finds its base in its output already. The others' inputs are contiguous.
KernelSource print_routine(const LibraryCall& call, const SourceOptions& options);

}  // namespace reel::cuda
