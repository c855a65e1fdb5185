// Everything but the headers that need another library.
#pragma once

#include "reel/device.h"
#include "reel/dtype.h"
#include "reel/error.h"
#include "reel/ops/elementwise.h"
#include "reel/runtime.h"
#include "reel/shape.h"
#include "reel/tensor.h"
#include "reel/tree.h"
#include "reel/variable.h"
