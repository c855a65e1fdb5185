// Layers and losses. Weights are named and laid out as PyTorch's; channels and classes lie on the
// last axis.
#pragma once

#include "reel/nn/linear.h"
#include "reel/nn/losses.h"
