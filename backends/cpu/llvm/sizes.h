#pragma once

#include <cstdint>

#include "reel/dim.h"

namespace reel::host {

/// For choosing a schedule: the size, or a middling one where it is known only at run time.
inline int64_t typical(Dim size) { return size.is_symbolic() ? 960 : int64_t{size}; }

inline Dim divide_up(Dim count, Dim divisor) { return (count + divisor - 1) / divisor; }

}  // namespace reel::host
