#pragma once

#include "lib/ir/primitive.h"

namespace reel {

/// Gives values a derivative that the user wrote. Its inputs are those values, then the arguments
/// that they were computed from, then the residuals that the rule reads. Its outputs are the
/// values.
extern const Primitive kCustomRule;

}  // namespace reel
