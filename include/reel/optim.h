// Optimizers, with PyTorch's formulas and defaults.
#pragma once

#include "reel/optim/adam.h"
#include "reel/optim/sgd.h"
