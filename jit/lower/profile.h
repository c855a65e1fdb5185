// From the times of a plan's steps to a profile.
#pragma once

#include <span>

#include "jit/lower/plan.h"
#include "reel/profile.h"

namespace reel {

struct Tally {
  int64_t runs = 0, ticks = 0;
};

/// `tallies` has one for each step.
Profile profile_of(const Plan& plan, std::span<const Tally> tallies, double seconds_per_tick);

/// Sets the total and each kernel's share, and puts the slowest first.
void rank_kernels(Profile& profile);

}  // namespace reel
