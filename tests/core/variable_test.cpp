#include <thread>
#include <vector>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

TEST_CASE("copies of a variable share its state") {
  const Variable w(tensor({1.0, 2.0}), {.name = "w"});
  const std::vector<Variable> copies(1, w);
  copies[0].assign_add(10);
  copies[0].set_trainable(false);
  require_equal(w, tensor({11.0, 12.0}));
  CHECK(copies[0].is(w));
  CHECK(copies[0].name() == "w");
  CHECK_FALSE(w.trainable());
}

TEST_CASE("no assignment changes a tensor") {
  const Tensor initial = tensor({1, 2, 3});
  const Variable v(initial);
  v.assign_add(1);
  const Tensor read = v;
  const Tensor part = v[Slice(0, 2)];
  v.assign_sub(tensor({2, 2, 2}));
  v.assign_at(tensor({0}), tensor({9}));
  require_equal(initial, tensor({1, 2, 3}));
  require_equal(read, tensor({2, 3, 4}));
  require_equal(part, tensor({2, 3}));
  require_equal(v, tensor({9, 1, 2}));
}

TEST_CASE("an update may read the variable that it changes") {
  const Variable v(tensor({{1, 2}, {3, 4}}));
  v.assign_add(transpose(v));
  require_equal(v, tensor({{2, 5}, {5, 8}}));
}

TEST_CASE("a variable that nobody else holds is updated in place") {
  const Variable v(zeros({100, 10}));
  const auto address = [&] { return v.value().impl().data; };
  const std::byte* before = address();
  v.assign_add(ones({10}));
  CHECK(address() == before);
  v.assign_at(tensor({3}), zeros({1, 10}));
  CHECK(address() == before);
  CHECK(sum(v).item() == 990);
}

TEST_CASE("assign_at and assign_slice replace parts") {
  const Variable v(zeros({3, 2}, int32));
  v.assign_at(tensor({-1, 0, 2}), tensor({{1, 2}, {3, 4}, {5, 6}}));
  require_equal(v, tensor({{3, 4}, {0, 0}, {5, 6}}));
  v.assign_slice(tensor(1), tensor({{7}, {8}, {9}}), 1);
  require_equal(v, tensor({{3, 7}, {0, 8}, {5, 9}}));
}

TEST_CASE("a number becomes int32 or float32 in a variable, and fills one") {
  CHECK(Variable(1).dtype() == int32);
  CHECK(Variable(1.5).dtype() == float32);
  const Variable v(zeros({2}, float64));
  v.assign(0.1);
  require_equal(v, tensor({0.1, 0.1}, float64));
}

TEST_CASE("a refused assignment leaves the variable as it was") {
  const Variable v(tensor({1, 2}), {.name = "steps"});
  REQUIRE_ERROR(v.assign(tensor({1, 2, 3})), "assign", "steps", "int32[2]", "int32[3]");
  REQUIRE_ERROR(v.assign(tensor({1.0, 2.0})), "int32[2]", "float32[2]");
  REQUIRE_ERROR(v.assign_add(0.5), "assign_add");
  REQUIRE_ERROR(v.assign_sub(ones({2, 2}, int32)), "assign_sub");
  REQUIRE_ERROR(v.assign_at(tensor({0, 2}), tensor({7, 7})), "index 2", "size 2");
  REQUIRE_ERROR(v.assign_slice(tensor(1), tensor({7, 7})), "assign_slice");
  require_equal(v, tensor({1, 2}));
  REQUIRE_ERROR(Variable().value(), "holds nothing");
}

TEST_CASE("each operation on a variable is atomic") {
  const Variable counts(zeros({64}, int32));
  const Variable torn_reads(0);
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 2000; ++i) {
        counts.assign_add(1);
        const Tensor seen = counts;
        torn_reads.assign_add(max(seen) - min(seen));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  require_equal(counts, full({64}, 8000));
  CHECK(torn_reads.item() == 0);
}

}  // namespace
}  // namespace reel
