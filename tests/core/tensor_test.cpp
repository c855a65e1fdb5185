#include <array>
#include <memory>
#include <vector>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

using Integers = std::vector<int>;

bool is_view_of(const Tensor& view, const Tensor& base) {
  const std::byte* first = base.impl().data;
  return view.impl().data >= first &&
         view.impl().data < first + (base.numel() * size_of(base.dtype()));
}

TEST_CASE("a literal's nesting is its shape, and its numbers give its dtype") {
  CHECK(tensor(2.5).spec() == TensorSpec({}, float32));
  CHECK(tensor({2.5}).spec() == TensorSpec({1}, float32));
  CHECK(tensor({{2.}, {2.}}).spec() == TensorSpec({2, 1}, float32));
  CHECK(tensor({1, 2}).spec() == TensorSpec({2}, int32));
  CHECK(tensor({1, 2.5}).spec() == TensorSpec({2}, float32));
  CHECK(tensor({true}).spec() == TensorSpec({1}, bool_));
  CHECK(tensor({{1, 2}, {3, 4}}).to_vector<int>() == Integers{1, 2, 3, 4});
  CHECK(tensor(0.1, float64).item() == 0.1);
  REQUIRE_ERROR(tensor({{1, 2}, {3}}), "tensor", "ragged");
}

TEST_CASE("reading converts to the type asked for") {
  const Tensor x = transpose(tensor({{1.9, -2.9}, {0.0, 300.0}}));
  CHECK(x.to_vector<int>() == Integers{1, 0, -2, 300});
  CHECK(x.to_vector<bool>() == std::vector{true, false, true, true});
  std::array<uint8_t, 4> bytes{};
  x.copy_to(bytes);
  CHECK(bytes == std::array<uint8_t, 4>{1, 0, 0, 255});
  CHECK(x.at(1, 1).item<int64_t>() == 300);
  CHECK(static_cast<bool>(x.at(0, 0) > 1));
}

TEST_CASE("reading the wrong number of elements throws") {
  std::array<float, 3> three{};
  REQUIRE_ERROR(zeros({2}).item(), "item", "float32[2]");
  REQUIRE_ERROR(zeros({2}).copy_to(three), "copy_to", "3", "float32[2]");
  REQUIRE_ERROR(static_cast<bool>(zeros({2})), "any() or all()");
}

TEST_CASE("a tensor that holds nothing throws when it is used") {
  const Tensor nothing;
  CHECK_FALSE(nothing.defined());
  REQUIRE_ERROR(nothing.shape(), "holds nothing");
  REQUIRE_ERROR(nothing + 1, "holds nothing");
  REQUIRE_ERROR(concat({ones({1}), nothing}), "holds nothing");
}

TEST_CASE("compound assignment rebinds one handle") {
  Tensor x = tensor({1, 2});
  const Tensor before = x;
  const Tensor first = x[0];
  x += 10;
  x *= x;
  require_equal(x, tensor({121, 144}));
  require_equal(before, tensor({1, 2}));
  CHECK(first.item() == 1);
}

TEST_CASE("the operators are the named operations") {
  const Tensor a = tensor({12, -7});
  const Tensor b = tensor({10, 2});
  require_equal(stack({a + b, a - b, a * b, a % b, -a, +a}),
                tensor({{22, -5}, {2, -9}, {120, -14}, {2, 1}, {-12, 7}, {12, -7}}));
  require_equal(stack({a & b, a | b, a ^ b, ~a, a << 1, a >> 1}),
                tensor({{8, 0}, {14, -5}, {6, -5}, {-13, 6}, {24, -14}, {6, -4}}));
  const Tensor x = tensor({1, 2, 3});
  require_equal(stack({x == 2, x != 2, (x < 2), x <= 2, (x > 2), x >= 2}),
                tensor({{0, 1, 0}, {1, 0, 1}, {1, 0, 0}, {1, 1, 0}, {0, 0, 1}, {0, 1, 1}}, bool_));
  require_equal(stack({x > 1 && x < 3, x < 2 || x > 2, !(x - 1)}),
                tensor({{0, 1, 0}, {1, 0, 1}, {1, 0, 0}}, bool_));
}

TEST_CASE("from_vector and from_span copy") {
  std::vector<int16_t> values = {1, 2, 3, 4, 5, 6};
  const Tensor from_a_vector = from_vector(values, {2, 3});
  const Tensor from_a_span = from_span(std::span(values).first(2));
  values.assign(6, 0);
  require_equal(from_a_vector, tensor({{1, 2, 3}, {4, 5, 6}}, int16));
  require_equal(from_a_span, tensor({1, 2}, int16));
  REQUIRE_ERROR(from_vector(values, {2, 2}), "from_vector", "[2, 2]", "6");
}

TEST_CASE("movement gives views, and copy gives memory of its own") {
  const Tensor x = copy(reshape(arange(24), {2, 3, 4}));
  for (const Tensor& view : {reshape(x, {6, 4}), transpose(x), x[1], x.at(Slice(), Slice(2, 0, -1)),
                             broadcast_to(x, {5, 2, 3, 4}), split(x, 2, 2)[1]}) {
    CHECK(is_view_of(view, x));
    CHECK_FALSE(is_view_of(copy(view), x));
  }
}

TEST_CASE("a view of a view outlives both of its bases") {
  const Tensor view = transpose(reshape(arange(6000) + 1, {2000, 3}))[1][Slice(-2, std::nullopt)];
  const Tensor overwriter = copy(zeros({6000}, int32));
  require_equal(view, tensor({5996, 5999}));
}

TEST_CASE("a borrowed tensor keeps its owner alive, and is never written") {
  auto owner = std::make_shared<Integers>(Integers{1, 2, 3, 4});
  const std::weak_ptr<Integers> watcher = owner;
  Tensor column = borrow(owner->data(), {2, 2}, {.owner = owner}).at(Slice(), 0);
  CHECK(column.impl().elements<int>() == owner->data());
  owner.reset();

  const Variable variable(column);
  variable.assign_add(1);
  require_equal(variable, tensor({2, 4}));
  CHECK(*watcher.lock() == Integers{1, 2, 3, 4});
  column = Tensor();
  CHECK(watcher.expired());
}

}  // namespace
}  // namespace reel
