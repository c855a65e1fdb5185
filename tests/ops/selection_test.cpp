// What the table cannot hold: results whose size depends on values, and long sorts.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

TEST_CASE("nonzero gives a vector of indices for each axis") {
  const std::vector<Tensor> indices =
      nonzero(transpose(tensor({{0.0, NAN}, {2.0, 0.0}, {3.0, 4.0}})));
  REQUIRE(indices.size() == 2);
  require_equal(indices[0], tensor({0, 0, 1, 1}, int64));
  require_equal(indices[1], tensor({1, 2, 0, 2}, int64));
  require_equal(nonzero(zeros({2, 0}))[1], zeros({0}, int64));
}

TEST_CASE("unique sorts, counts, and takes all NaNs as one") {
  const Tensor x = tensor({{3.0, NAN, 1.0}, {3.0, NAN, 3.0}});
  const auto [values, indices, inverse, counts] = unique_all(x);
  require_equal(unique(x), tensor({1.0, 3.0, NAN}));
  require_equal(values, unique(x));
  require_equal(indices, tensor({2, 0, 1}, int64));
  require_equal(inverse, tensor({{1, 2, 0}, {1, 2, 1}}, int64));
  require_equal(counts, tensor({1, 3, 2}, int64));
  require_equal(unique(tensor({7, 7}, uint8)), tensor({7}, uint8));
  require_equal(unique_all(zeros({0})).counts, zeros({0}, int64));
}

TEST_CASE("a mask picks from the axes that it covers") {
  const Tensor x = reshape(arange(6), {2, 3});
  require_equal(x[x % 2 == 1], tensor({1, 3, 5}));
  require_equal(x[tensor({false, true})], tensor({{3, 4, 5}}));
  require_equal(x.at(Slice(), tensor({true, false, true})), tensor({{0, 2}, {3, 5}}));
  require_equal(x.at(1, tensor({true, false, true})), tensor({3, 5}));
  require_equal(x[x > 9], zeros({0}, int32));
  require_equal(x[tensor(true)], expand_dims(x, 0));
  REQUIRE_ERROR(x[tensor({true, false, true})], "mask", "int32[2, 3]", "bool[3]");
}

TEST_CASE("gradients pass through a mask") {
  const Tensor x = tensor({-1.0, 2.0, 3.0});
  GradientTape tape;
  tape.watch(x);
  require_equal(tape.gradient(square(x[x > 0]), x), tensor({0.0, 4.0, 6.0}));
}

TEST_CASE("a size that depends on traced values is refused, with the remedy") {
  const Tensor x = ones({3});
  REQUIRE_ERROR(function([](const Tensor& y) { return y[y > 0]; })(x), "traced", "where()");
  REQUIRE_ERROR(function([](const Tensor& y) { return nonzero(y); })(x), "nonzero", "where()");
  REQUIRE_ERROR(function([](const Tensor& y) { return unique(y); })(x), "unique", "function()");
}

TEST_CASE("long rows sort stably") {
  const DType dtype = GENERATE(int8, int64, float16, float32, float64);
  const bool descending = GENERATE(false, true);
  const Tensor x =
      cast(random::normal({3, 3000}, float64, {.generator = random::Generator(1)}) * 50, dtype);
  const Tensor order = argsort(x, -1, {.descending = descending});
  for (int row = 0; row < 3; ++row) {
    const std::vector<double> values = x[row].to_vector<double>();
    std::vector<int64_t> expected(values.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {},
                             [&](int64_t i) { return descending ? -values[i] : values[i]; });
    require_equal(order[row], from_vector(expected));
  }
  require_equal(topk(x, 10, -1, {.largest = descending}).indices, order.at(Slice(), Slice(0, 10)));
}

}  // namespace
}  // namespace reel
