// Datasets: sequences of trees of tensors, which a range-for reads one pass at a time.
#pragma once

#include "reel/data/dataset.h"
