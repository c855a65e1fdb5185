#include <algorithm>
#include <map>

#include "reel/reel.h"
#include "tests/support/testing.h"

using namespace reel;

namespace {

struct Example {
  Tensor input, label;
  REEL_FIELDS(input, label)
};

std::vector<int> values_of(const data::Dataset<Tensor>& dataset) {
  std::vector<int> values;
  for (const Tensor& element : dataset) {
    for (const int value : element.to_vector<int>()) values.push_back(value);
  }
  return values;
}

}  // namespace

TEST_CASE("a dataset gives the rows of its tensors in order") {
  const auto dataset = data::from_tensors(Example{tensor({{1, 2}, {3, 4}}), tensor({5, 6})});
  std::vector<Tensor> seen;
  for (const Example& example : dataset) seen.push_back(example.input * example.label);
  require_equal(stack(seen), tensor({{5, 10}, {18, 24}}));
}

TEST_CASE("the last batch is short, unless it is dropped") {
  const auto rows = data::from_tensors(arange(5));
  CHECK(rows.batch(2).size() == 3);
  CHECK(values_of(rows.batch(2)) == std::vector{0, 1, 2, 3, 4});
  CHECK(rows.batch(2, {.drop_last = true}).size() == 2);
  CHECK(values_of(rows.batch(2, {.drop_last = true})) == std::vector{0, 1, 2, 3});
  CHECK(values_of(rows.batch(INT64_MAX)) == std::vector{0, 1, 2, 3, 4});
}

TEST_CASE("shuffled batches keep the rows of their tensors together") {
  int64_t rows = 0;
  for (const auto& [x, y] : data::from_tensors(eye(10), arange(10, int64)).shuffle().batch(4)) {
    require_equal(argmax(x, 1), y);
    rows += x.size(0);
  }
  CHECK(rows == 10);
}

TEST_CASE("each pass has a new order, which a seed repeats") {
  const auto rows = data::from_tensors(arange(100));
  const auto dataset = rows.shuffle();
  random::seed(1);
  const std::vector<int> first = values_of(dataset);
  const std::vector<int> second = values_of(dataset);
  CHECK(first != second);
  CHECK(std::ranges::is_permutation(first, values_of(rows)));
  CHECK(std::ranges::is_permutation(second, first));
  random::seed(1);
  CHECK(values_of(dataset.batch(7)) == first);
  CHECK(values_of(rows.shuffle({.generator = random::Generator(1)})) == first);
}

TEST_CASE("all orders are equally likely") {
  random::seed(2);
  const auto dataset = data::from_tensors(arange(3)).shuffle().batch(3);
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 12'000; ++i) ++counts[values_of(dataset)];
  CHECK(counts.size() == 6);
  // Five standard errors.
  for (const auto& [order, count] : counts) CHECK(std::abs(count - 2000) < 204);
}

TEST_CASE("batches can be shuffled and batched again") {
  random::seed(3);
  const Tensor pairs = *data::from_tensors(arange(40)).batch(2).shuffle().batch(20).begin();
  require_equal(pairs.at(Slice(), 1) - pairs.at(Slice(), 0), ones({20}, int32));
  CHECK(std::ranges::is_permutation(pairs.to_vector<int>(), arange(40).to_vector<int>()));
  CHECK_FALSE(std::ranges::is_sorted(pairs.to_vector<int>()));
}

TEST_CASE("an empty dataset has no batches") {
  const auto dataset = data::from_tensors(zeros({0, 3})).shuffle().batch(2);
  CHECK((dataset.begin() == dataset.end()));
}

TEST_CASE("tensors without common rows, and an empty batch, are refused") {
  REQUIRE_ERROR(data::from_tensors(zeros({3}), zeros({4, 2})), "float32[3]", "float32[4, 2]");
  REQUIRE_ERROR(data::from_tensors(tensor(1.0)), "data::from_tensors", "float32[]");
  REQUIRE_ERROR(data::from_tensors(zeros({3})).batch(0), "data::batch", "positive");
}
