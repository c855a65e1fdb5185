// Sizes at which kernels cut their work into tiles and share it among threads.
#include <sys/mman.h>

#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "reel/reel.h"
#include "tests/backends/thread_count.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

using Element = std::function<int64_t(int64_t row, int64_t column)>;

// Small whole numbers, whose sums and products are exact in any order.
int64_t first(int64_t row, int64_t column) { return (((row * 131) + (column * 17)) % 23) - 11; }
int64_t second(int64_t row, int64_t column) { return (((row * 7) + (column * 29)) % 13) - 6; }

Tensor matrix(int64_t rows, int64_t columns, const Element& element, DType dtype = float32) {
  std::vector<int64_t> values(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) values[i] = element(i / columns, i % columns);
  return cast(from_vector(values, {rows, columns}), dtype);
}

/// The same matrix, stored by columns.
Tensor by_columns(int64_t rows, int64_t columns, const Element& element, DType dtype = float32) {
  return transpose(
      matrix(columns, rows, [&](int64_t j, int64_t i) { return element(i, j); }, dtype));
}

int64_t total(int64_t count, const std::function<int64_t(int64_t)>& term) {
  int64_t result = 0;
  for (int64_t i = 0; i < count; ++i) result += term(i);
  return result;
}

std::tuple<int64_t, int64_t> large_size() {
  return GENERATE(table<int64_t, int64_t>({{34'011, 3}, {10'001, 10}, {401, 257}, {3, 70'001}}));
}

TEST_CASE("large elementwise operations broadcast and follow strides") {
  const ThreadCount threads(3);
  const auto [rows, columns] = large_size();
  const DType dtype = GENERATE(int8, float16, float32, float64);
  const Tensor x = matrix(rows, columns, first, dtype);
  const auto require_sum = [&, rows = rows, columns = columns](const Tensor& y,
                                                               const Element& added) {
    require_equal(
        x + y,
        matrix(
            rows, columns, [&](int64_t i, int64_t j) { return first(i, j) + added(i, j); }, dtype));
  };
  require_sum(by_columns(rows, columns, second, dtype), second);
  require_sum(matrix(1, columns, second, dtype), [](int64_t, int64_t j) { return second(0, j); });
  require_sum(matrix(rows, 1, second, dtype), [](int64_t i, int64_t) { return second(i, 0); });
  require_sum(matrix(rows, 2 * columns, second, dtype).at(Slice(), Slice(0, std::nullopt, 2)),
              [](int64_t i, int64_t j) { return second(i, 2 * j); });
  require_sum(x, first);
}

TEST_CASE("large copies transpose and concatenate") {
  const ThreadCount threads(3);
  const auto [rows, columns] = large_size();
  const DType dtype = GENERATE(int8, int16, float32, float64);
  const Tensor x = by_columns(rows, columns, first, dtype);
  require_equal(copy(x), matrix(rows, columns, first, dtype));
  const auto twice = [columns = columns](int64_t i, int64_t j) { return first(i, j % columns); };
  require_equal(concat({x, copy(x)}, 1), matrix(rows, 2 * columns, twice, dtype));
}

TEST_CASE("large reductions are right along each axis") {
  const ThreadCount threads(3);
  const auto [rows, columns] = large_size();
  const DType dtype = GENERATE(int64, float32);
  const auto row_total = [columns = columns](int64_t i, int64_t) {
    return total(columns, [&](int64_t j) { return first(i, j); });
  };
  const auto column_total = [rows = rows](int64_t, int64_t j) {
    return total(rows, [&](int64_t i) { return first(i, j); });
  };
  for (const Tensor& x :
       {matrix(rows, columns, first, dtype), by_columns(rows, columns, first, dtype)}) {
    require_equal(sum(x, 1, keepdims), matrix(rows, 1, row_total, dtype));
    require_equal(sum(x, 0, keepdims), matrix(1, columns, column_total, dtype));
    CHECK(sum(x).item<int64_t>() == total(rows, [&](int64_t i) { return row_total(i, 0); }));
  }
}

TEST_CASE("large searches find the first extreme") {
  const ThreadCount threads(3);
  const auto [rows, columns] = large_size();
  const auto peak = [columns = columns](int64_t i, int64_t) { return i * 4099 % columns; };
  const auto height = [&](int64_t i, int64_t j) {
    return j >= peak(i, 0) && (j - peak(i, 0)) % 2 == 0 ? 20 + (i % 5) : first(i, j);
  };
  for (const Tensor& x : {matrix(rows, columns, height), by_columns(rows, columns, height)}) {
    require_equal(argmax(x, 1, keepdims), matrix(rows, 1, peak, int64));
    require_equal(min(-x, 1, keepdims),
                  matrix(rows, 1, [](int64_t i, int64_t) { return -20 - (i % 5); }));
  }
}

TEST_CASE("large gathers and scatters follow their indices") {
  const ThreadCount threads(3);
  const auto [rows, columns] = large_size();
  const Tensor picks = matrix(rows, 1, [](int64_t i, int64_t) { return i % 2; }, int32);
  require_equal(take(matrix(2, columns, first), flatten(picks), 0),
                matrix(rows, columns, [](int64_t i, int64_t j) { return first(i % 2, j); }));
  const auto gathered = [rows = rows](int64_t parity, int64_t j) {
    return total(rows, [&](int64_t i) { return i % 2 == parity ? first(i, j) : 0; });
  };
  require_equal(scatter_add(zeros({2, columns}), picks, matrix(rows, columns, first), 0),
                matrix(2, columns, gathered));
}

TEST_CASE("large products are right for every layout and number of threads") {
  const auto [rows, depth, columns] = GENERATE(table<int64_t, int64_t, int64_t>(
      {{131, 67, 99}, {1, 300, 701}, {701, 300, 1}, {3, 20'000, 2}}));
  const auto dot = [depth = depth](int64_t i, int64_t j) {
    return total(depth, [&](int64_t k) { return first(i, k) * second(k, j); });
  };
  const Tensor exact = matrix(rows, columns, dot, int64);
  for (const DType dtype : {int8, int64, bfloat16, float32, float64}) {
    const ThreadCount threads(dtype == float32 ? 4 : 3);
    for (const Tensor& a :
         {matrix(rows, depth, first, dtype), by_columns(rows, depth, first, dtype)}) {
      require_equal(matmul(a, matrix(depth, columns, second, dtype)), cast(exact, dtype));
      require_equal(matmul(a, by_columns(depth, columns, second, dtype)), cast(exact, dtype));
    }
  }
}

TEST_CASE("a batch of products is shared among threads") {
  const ThreadCount threads(2);
  const int64_t batch = GENERATE(3, 40);
  const auto dot = [](int64_t i, int64_t j) {
    return total(50, [&](int64_t k) { return first(i, k) * second((i / 40 * 50) + k, j); });
  };
  const Tensor a = reshape(matrix(batch * 40, 50, first), {batch, 40, 50});
  const Tensor b = reshape(matrix(batch * 50, 60, second), {batch, 50, 60});
  require_equal(matmul(a, b), reshape(matrix(batch * 40, 60, dot), {batch, 40, 60}));
}

TEST_CASE("offsets beyond 32 bits reach their elements") {
  constexpr int64_t kRow = (int64_t{1} << 32) + 64;
  // Only the pages that are written take memory.
  void* memory = mmap(nullptr, kRow + 64, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  const std::shared_ptr<uint8_t> bytes(static_cast<uint8_t*>(memory),
                                       [](void* start) { munmap(start, kRow + 64); });
  bytes.get()[kRow + 1] = 7;
  const Tensor x = borrow(bytes.get(), {2, 2}, {.owner = bytes, .strides = {kRow, 1}});
  require_equal(x + 1, tensor({{1, 1}, {1, 8}}, uint8));
  require_equal(max(x, 0), tensor({0, 7}, uint8));
  require_equal(take(x, tensor({1}), 0), tensor({{0, 7}}, uint8));
  require_equal(concat({x, x})[3], tensor({0, 7}, uint8));
}

}  // namespace
}  // namespace reel
