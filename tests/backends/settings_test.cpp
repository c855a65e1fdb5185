// What the back end learns from its surroundings: cgroups, the affinity mask and the environment.
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>

#include "backends/cpu/level.h"
#include "backends/cpu/quota.h"
#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

/// The quota on a system that has only these files.
int quota_with(const std::map<std::string, std::string>& files) {
  std::string root = fs::temp_directory_path() / "reel-cgroup-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  for (const auto& [name, content] : files) {
    fs::create_directories(fs::path(root + name).parent_path());
    std::ofstream(root + name) << content << '\n';
  }
  const int quota = host::cgroup_quota(root).value_or(0);
  fs::remove_all(root);
  return quota;
}

/// Settings are read once, so a test of one runs in a new process, with only `setting` set.
bool passes_with(std::string setting, std::string test) {
  std::string program = "/proc/self/exe";
  std::string quiet = "--out=/dev/null";
  const std::array<char*, 4> arguments = {program.data(), test.data(), quiet.data(), nullptr};
  const std::array<char*, 2> environment = {setting.data(), nullptr};
  pid_t child = 0;
  int status = -1;
  REQUIRE(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(),
                      environment.data()) == 0);
  REQUIRE(waitpid(child, &status, 0) == child);
  return status == 0;
}

TEST_CASE("a cgroup v2 quota rounds up to whole processors") {
  const auto [limit, expected] = GENERATE(table<std::string, int>({{"200000 100000", 2},
                                                                   {"250000 100000", 3},
                                                                   {"1000 100000", 1},
                                                                   {"max 100000", 0},
                                                                   {"100000 0", 0},
                                                                   {"", 0}}));
  CHECK(quota_with({{"/proc/self/cgroup", "0::/"}, {"/sys/fs/cgroup/cpu.max", limit}}) == expected);
}

TEST_CASE("the tightest ancestor's quota holds") {
  CHECK(quota_with({{"/proc/self/cgroup", "0::/a/b:c/d"},
                    {"/sys/fs/cgroup/a/cpu.max", "800000 100000"},
                    {"/sys/fs/cgroup/a/b:c/cpu.max", "300000 100000"},
                    {"/sys/fs/cgroup/a/b:c/d/cpu.max", "max 100000"}}) == 3);
}

TEST_CASE("a cgroup v1 quota is found from inside a container") {
  const auto [quota, expected] = GENERATE(table<std::string, int>({{"200000", 4}, {"-1", 0}}));
  CHECK(quota_with({{"/proc/self/cgroup", "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n0::/"},
                    {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", quota},
                    {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000"}}) == expected);
}

TEST_CASE("without cgroups there is no quota") { CHECK(quota_with({}) == 0); }

TEST_CASE("the affinity mask limits the processors") {
  int available = 0;
  std::thread([&] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    if (sched_setaffinity(0, sizeof(mask), &mask) == 0) available = host::available_processors();
  }).join();
  CHECK(available == 1);
}

TEST_CASE("has seven threads", "[.]") { CHECK(num_threads() == 7); }

TEST_CASE("refuses its thread count", "[.]") {
  REQUIRE_ERROR(ones({2}) + 1, "REEL_NUM_THREADS", std::getenv("REEL_NUM_THREADS"));
}

TEST_CASE("keeps to the baseline", "[.]") {
  CHECK(host::level() == host::Level::baseline);
  CHECK(host::level_is_forced());
}

TEST_CASE("refuses its level", "[.]") {
  REQUIRE_ERROR(ones({2}) + 1, "REEL_CPU", "x86-64-v3", "\"avx\"");
}

TEST_CASE("REEL_NUM_THREADS gives the default, and a bad value is an error") {
  CHECK(passes_with("REEL_NUM_THREADS=7", "has seven threads"));
  CHECK_FALSE(passes_with("REEL_NUM_THREADS=6", "has seven threads"));
  for (const std::string value : {"0", "-2", "four", "2x", "99999999999"}) {
    CHECK(passes_with("REEL_NUM_THREADS=" + value, "refuses its thread count"));
  }
}

TEST_CASE("REEL_CPU lowers the level, and a bad value is an error") {
  const std::string baseline(host::name_of(host::Level::baseline));
  CHECK(passes_with("REEL_CPU=" + baseline, "keeps to the baseline"));
  CHECK(passes_with("REEL_CPU=avx", "refuses its level"));
}

}  // namespace
}  // namespace reel
