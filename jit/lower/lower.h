// From a simplified graph to a plan.
#pragma once

#include "jit/lower/plan.h"
#include "jit/schedule/target.h"

namespace reel {

/// Schedules a simplified graph, and lowers it.
/// The plan is right whether or not the output of an update shares its input's memory.
Plan lower(const GraphData& graph, const Target& target);
Plan lower_scheduled(GraphData graph, const Target& target);

}  // namespace reel
