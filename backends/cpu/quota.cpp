#include "backends/cpu/quota.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <thread>

namespace reel::host {
namespace {

/// No limit is spelled `max` in v2 and -1 in v1; like a missing file, neither reads as positive.
std::optional<int> quota_in(const std::string& folder, bool unified) {
  int64_t quota = 0;
  int64_t period = 0;
  if (unified) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(((quota - 1) / period) + 1, INT_MAX));
}

int processors_in_mask() {
  std::array<cpu_set_t, 8> mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace

std::optional<int> cgroup_quota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    std::istringstream fields(line);
    std::string number;
    std::string controllers;
    std::string path;
    std::getline(std::getline(std::getline(fields, number, ':'), controllers, ':'), path);
    const bool unified = controllers.empty();
    if (!unified && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;

    // A container may see its own group at the mount point, under a path that does not exist there.
    std::string mount = root + "/sys/fs/cgroup/";
    mount += controllers;
    while (true) {
      const std::optional<int> quota = quota_in(mount + path, unified);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      const size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return tightest;
}

int available_processors() {
  return std::max(1, std::min(processors_in_mask(), cgroup_quota().value_or(INT_MAX)));
}

}  // namespace reel::host
