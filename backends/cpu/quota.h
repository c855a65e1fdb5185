// How many processors the process may keep busy.
#pragma once

#include <optional>
#include <string>

namespace reel::host {

/// The tightest CPU quota of the process's cgroups (v1 or v2) and their ancestors, rounded up to
/// whole processors. `root` is put before /proc and /sys.
std::optional<int> cgroup_quota(const std::string& root = "");

/// Those in the affinity mask, or fewer if the quota is lower.
int available_processors();

}  // namespace reel::host
