// The generators of operations that slide a window over images.
#pragma once

#include "tests/jit/random/program.h"

namespace reel::testing {

void add_convolution(ProgramBuilder& b);
void add_pooling(ProgramBuilder& b);

}  // namespace reel::testing
