// Lets a debugging mode see every operation that runs eagerly.
#pragma once

#include <atomic>

#include "lib/ir/primitive.h"

namespace reel {

using Evaluator = void (*)(const Operation&, Outputs);

/// Unless it is null, `evaluate` leaves its work to this. `set_check_numerics` owns it.
extern constinit std::atomic<Evaluator> evaluation_watcher;

void evaluate_unwatched(const Operation& operation, Outputs outputs);

}  // namespace reel
