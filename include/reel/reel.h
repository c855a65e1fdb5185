// Everything but the headers that need another library.
#pragma once

#include "reel/device.h"
#include "reel/dtype.h"
#include "reel/error.h"
#include "reel/ops/activations.h"
#include "reel/ops/creation.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/indexing.h"
#include "reel/ops/matmul.h"
#include "reel/ops/reductions.h"
#include "reel/ops/shape.h"
#include "reel/random.h"
#include "reel/runtime.h"
#include "reel/shape.h"
#include "reel/tensor.h"
#include "reel/tree.h"
#include "reel/variable.h"
