#include "backends/cpu/threads.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "reel/reel.h"
#include "tests/backends/thread_count.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

constexpr float kSubnormal = 0x1p-140F;

/// Whether each element of a sum and of a product, both large enough to share, stayed subnormal.
std::vector<double> shares_of_subnormals_kept() {
  const Tensor tiny = from_vector(std::vector<float>(256 * 256, kSubnormal), {256, 256});
  std::vector<double> shares;
  for (const Tensor& result : {tiny + tiny, matmul(tiny, eye(256))}) {
    const std::vector<float> values = result.to_vector<float>();
    shares.push_back(1 - (static_cast<double>(std::ranges::count(values, 0)) / (256 * 256)));
  }
  return shares;
}

TEST_CASE("parallel_for covers its range once, on no more threads than it may use") {
  const ThreadCount threads(3);
  const auto [count, limit, expected] = GENERATE(
      table<int64_t, int, size_t>({{0, 3, 0}, {2, 3, 2}, {100, 1, 1}, {100, 2, 2}, {100, 8, 3}}));
  std::vector<int> visits(count);
  std::set<std::thread::id> workers;
  std::mutex mutex;
  const auto visit = [&](int64_t begin, int64_t end) {
    const std::scoped_lock lock(mutex);
    workers.insert(std::this_thread::get_id());
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  };
  // A new caller has not yet found the machine too busy for threads.
  std::thread([&, count = count, limit = limit] {
    host::parallel_for(count, limit, visit);
  }).join();
  CHECK(visits == std::vector<int>(count, 1));
  CHECK(workers.size() == expected);
}

TEST_CASE("a caller that is kept waiting runs the same ranges alone") {
  const ThreadCount threads(2);
  std::vector<int64_t> ranges_run_alone;
  std::thread([&] {
    const std::thread::id caller = std::this_thread::get_id();
    const auto slow_workers = [&](int64_t begin, int64_t end) {
      if (std::this_thread::get_id() != caller) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      } else if (begin > 0) {
        ranges_run_alone = {begin, end};
      }
    };
    for (int i = 0; i < 100 && ranges_run_alone.empty(); ++i)
      host::parallel_for(9, 2, slow_workers);
  }).join();
  CHECK(ranges_run_alone == std::vector<int64_t>{5, 9});
}

TEST_CASE("the number of threads belongs to the process, and must be sensible") {
  const ThreadCount threads(5);
  REQUIRE_ERROR(set_num_threads(0), "set_num_threads", "got 0");
  REQUIRE_ERROR(set_num_threads(1'000'000), "set_num_threads", "got 1000000");
  int seen = 0;
  std::thread([&] { seen = num_threads(); }).join();
  CHECK(seen == 5);
}

TEST_CASE("several threads may each run threaded kernels") {
  const ThreadCount threads(2);
  const Tensor x = copy(ones({256, 256}));
  std::vector<double> totals(3);
  std::vector<std::jthread> callers;
  callers.reserve(totals.size());
  for (double& total : totals) callers.emplace_back([&] { total = sum(matmul(x, x + x)).item(); });
  callers.clear();
  CHECK(totals == std::vector<double>(3, 2.0 * 256 * 256 * 256));
}

TEST_CASE("subnormals are flushed only on request, and only inside kernels") {
  const ThreadCount threads(GENERATE(1, 2));
  std::vector<double> flushed;
  std::vector<double> afterwards;
  float callers_own = 0;
  // A new thread has a new pool, whose workers here start while flushing is on.
  std::thread([&] {
    set_flush_subnormals(true);
    flushed = shares_of_subnormals_kept();
    const volatile float tiny = kSubnormal;
    callers_own = tiny * 2;
    set_flush_subnormals(false);
    afterwards = shares_of_subnormals_kept();
  }).join();
  CHECK(flushed == std::vector<double>{0, 0});
  CHECK(callers_own == 2 * kSubnormal);
  CHECK(afterwards == std::vector<double>{1, 1});
}

TEST_CASE("a forked child computes without hanging, and so does its parent") {
  const ThreadCount threads(2);
  const auto computes = [] {
    const Tensor x = copy(ones({256, 256}));
    return sum(matmul(x, x)).item() == 256 * 256 * 256;
  };
  REQUIRE(computes());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::_Exit(computes() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(computes());
}

}  // namespace
}  // namespace reel
