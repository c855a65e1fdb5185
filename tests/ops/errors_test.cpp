// A wrong argument throws at its call, naming the operation, what it needs and what it got.
#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

TEST_CASE("shapes that do not fit are named") {
  const Tensor x = zeros({2, 3});
  REQUIRE_ERROR(x + zeros({4}), "add:", "broadcast", "float32[2, 3]", "float32[4]");
  REQUIRE_ERROR(where(x > 0, x, zeros({2})), "where:", "float32[2]");
  REQUIRE_ERROR(clip(x, zeros({4}), 1), "clip:", "float32[4]");
  REQUIRE_ERROR(matmul(x, x),
                "matmul: inner dimensions must match, got float32[2, 3] and float32[2, 3]");
  REQUIRE_ERROR(matmul(x, tensor(1.0)), "matmul:", "at least one axis");
  REQUIRE_ERROR(reshape(x, {4}), "reshape:", "float32[2, 3]", "[4]");
  REQUIRE_ERROR(reshape(x, {-1, -1}), "reshape:", "only one");
  REQUIRE_ERROR(broadcast_to(x, {3, 3}), "broadcast_to:", "[3, 3]");
  REQUIRE_ERROR(concat({x, zeros({2, 4})}), "concat:", "float32[2, 4]");
  REQUIRE_ERROR(stack({x, zeros({3})}), "stack:", "float32[3]");
  REQUIRE_ERROR(split(x, 2, 1), "split:", "2 equal parts");
  REQUIRE_ERROR(squeeze(x, 0), "squeeze:", "size 1");
  REQUIRE_ERROR(layer_norm(x, ones({2})), "layer_norm:", "float32[2]");
  REQUIRE_ERROR(zeros({2, -3}), "zeros:", "negative");
}

TEST_CASE("axes must exist and differ") {
  const Tensor x = zeros({2, 3});
  REQUIRE_ERROR(sum(x, 2), "sum:", "axis 2", "float32[2, 3]");
  REQUIRE_ERROR(softmax(x, -3), "softmax:", "axis -3");
  REQUIRE_ERROR(x.size(2), "axis 2");
  REQUIRE_ERROR(mean(x, {1, -1}), "mean:", "twice");
  REQUIRE_ERROR(transpose(x, {0}), "transpose:", "each axis");
}

TEST_CASE("dtypes that an operation cannot take are named") {
  const Tensor flags = tensor({true});
  REQUIRE_ERROR(flags - flags, "subtract:", "bool");
  REQUIRE_ERROR(ones({1}) & 1, "bitwise_and:", "float32");
  REQUIRE_ERROR(where(ones({1}), 1, 2), "where:", "bool", "float32[1]");
  REQUIRE_ERROR(take(flags, zeros({1})), "take:", "integers", "float32[1]");
  REQUIRE_ERROR(scatter(tensor({1}), tensor({0}), tensor({0.5}), 0), "scatter:", "dtype");
  REQUIRE_ERROR(random::normal({1}, int32), "normal:", "int32");
}

TEST_CASE("the first index out of range is named, with the size") {
  const Tensor x = tensor({5, 6});
  REQUIRE_ERROR(take(x, 2), "take:", "index 2", "size 2");
  REQUIRE_ERROR(take(x, tensor({0, -3, 9})), "index -3", "size 2");
  REQUIRE_ERROR(take(x, tensor({int64_t{1} << 32}, int64)), "index 4294967296");
  REQUIRE_ERROR(take(x, tensor({UINT64_MAX}, uint64)), "out of range");
  REQUIRE_ERROR(take(zeros({0}), 0), "index 0", "size 0");
  REQUIRE_ERROR(take_along_axis(x, tensor({2}), 0), "take_along_axis:", "index 2");
  REQUIRE_ERROR(scatter_add(x, tensor({2}), 1, 0), "scatter_add:", "index 2");
  REQUIRE_ERROR(x[2], "index 2", "size 2");
  REQUIRE_ERROR(dynamic_slice(x, 1, 2), "dynamic_slice:");
  REQUIRE_ERROR(one_hot(x, 6), "one_hot:", "6");
}

TEST_CASE("counts, widths and axes that do not fit are named") {
  const Tensor x = ones({2, 3});
  REQUIRE_ERROR(topk(x, 4), "topk:", "float32[2, 3]", "4");
  REQUIRE_ERROR(sort(x, 2), "sort:", "2");
  REQUIRE_ERROR(searchsorted(x, ones({3})), "searchsorted:", "float32[2, 3]", "float32[3]");
  REQUIRE_ERROR(split_with_sizes(x, {1, 1}, 1), "split_with_sizes:", "[1, 1]");
  REQUIRE_ERROR(split_with_sizes(x, {3, -1}), "split_with_sizes:", "[3, -1]");
  REQUIRE_ERROR(pad(x, {{-1, 0}}), "pad:", "negative");
  REQUIRE_ERROR(pad(x, {{1, 1}, {1, 1}, {1, 1}}), "pad:", "3");
  REQUIRE_ERROR(pad(ones({0}), {{1, 0}}, {.mode = PadMode::wrap}), "pad:", "no element");
  REQUIRE_ERROR(pad(tensor({1}), {{1, 0}}, {.value = 0.5}), "pad:", "int32[1]");
  REQUIRE_ERROR(repeat(x, -1), "repeat:", "-1");
  REQUIRE_ERROR(tile(x, {-1}), "tile:", "-1");
  REQUIRE_ERROR(roll(x, {1, 2}, 0), "roll:", "one shift");
  REQUIRE_ERROR(tril(ones({3})), "tril:", "float32[3]");
  REQUIRE_ERROR(diag(ones({1, 1, 1})), "diag:", "float32[1, 1, 1]");
  REQUIRE_ERROR(diagonal(x, 0, 1, 1), "diagonal:");
  REQUIRE_ERROR(meshgrid({x}), "meshgrid:", "float32[2, 3]");
  REQUIRE_ERROR(lerp(x, ones({2}), 0.5), "lerp:", "broadcast");
  REQUIRE_ERROR(polygamma(-1, x), "polygamma:", "-1");
}

TEST_CASE("values that have no result throw") {
  REQUIRE_ERROR(floor_divide(tensor({1, 2}), tensor({1, 0})), "floor_divide:", "zero");
  REQUIRE_ERROR(tensor({1}) % 0, "remainder:", "zero");
  REQUIRE_ERROR(pow(tensor({2}), tensor({-1})), "pow:", "-1");
  REQUIRE_ERROR(max(zeros({0})), "max:", "empty");
  REQUIRE_ERROR(argmin(zeros({2, 0}), 1), "argmin:", "empty");
  REQUIRE_ERROR(arange(0, 5, 0), "arange:", "step");
  REQUIRE_ERROR(zeros({2})[Slice(0, 1, 0)], "step");
  REQUIRE_ERROR(random::randint(3, 3, {1}), "randint:");
}

}  // namespace
}  // namespace reel
