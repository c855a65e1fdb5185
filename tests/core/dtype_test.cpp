#include <array>
#include <cmath>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

constexpr std::array kDTypes = {bool_,  uint8,  int8,    int16,    int32,   int64,
                                uint32, uint64, float16, bfloat16, float32, float64};

static_assert(dtype_of<bool> == bool_ && dtype_of<const float> == float32);
static_assert(dtype_of<long long> == int64 && dtype_of<size_t> == uint64);

TEST_CASE("promotion gives the smallest dtype of the higher kind that holds both") {
  const auto [a, b, expected] = GENERATE(table<DType, DType, DType>({
      {bool_, uint8, uint8},
      {bool_, float16, float16},
      {uint8, int8, int16},
      {uint8, int16, int16},
      {int8, int64, int64},
      {uint8, uint32, uint32},
      {uint32, int8, int64},
      {uint32, int32, int64},
      {uint32, uint64, uint64},
      {int64, float16, float16},
      {uint64, float32, float32},
      {int32, float32, float32},
      {float16, bfloat16, float32},
      {bfloat16, float64, float64},
  }));
  CHECK(promote_types(a, b) == expected);
  CHECK(promote_types(b, a) == expected);
  CHECK((ones({2}, a) * ones({}, b)).dtype() == expected);
  CHECK(matmul(ones({2, 2}, a), ones({2}, b)).dtype() == expected);
}

TEST_CASE("uint64 does not meet a signed integer") {
  const DType other = GENERATE(int8, int16, int32, int64);
  REQUIRE_ERROR(promote_types(uint64, other), "uint64", to_string(other));
  REQUIRE_ERROR(ones({}, other) + ones({}, uint64), "add", "cast");
}

TEST_CASE("a number takes the dtype of a tensor of its kind or a higher one") {
  for (const DType dtype : kDTypes) {
    CAPTURE(dtype);
    const Tensor x = ones({2}, dtype);
    CHECK((x * true).dtype() == dtype);
    CHECK((x * 2).dtype() == (dtype == bool_ ? int32 : dtype));
    CHECK((2.5 * x).dtype() == (is_floating(dtype) ? dtype : float32));
  }
}

TEST_CASE("a number keeps its precision until it meets a tensor") {
  CHECK((ones({}, float64) * 0.1).item() == 0.1);
  CHECK((ones({}, float64) * (Tensor(1) / 3)).item() == 1.0 / 3);
  CHECK((zeros({}, int64) + Tensor(1 << 30) * 8).item<int64_t>() == int64_t{1} << 33);
  CHECK((zeros({}, uint64) + UINT64_MAX).item<uint64_t>() == UINT64_MAX);
  CHECK((ones({2}, float16) * sqrt(Tensor(2.0))).dtype() == float16);
}

TEST_CASE("a tensor of rank 0 is not weak") {
  CHECK((ones({2}, float16) * tensor(2.0)).dtype() == float32);
  CHECK((ones({2}, uint8) + tensor(300)).dtype() == int32);
}

TEST_CASE("an integer that does not fit throws, except in a comparison") {
  const Tensor bytes = tensor({0, 44, 255}, uint8);
  REQUIRE_ERROR(bytes + 300, "add", "300", "uint8");
  REQUIRE_ERROR(maximum(bytes, -1), "-1", "uint8");
  REQUIRE_ERROR(tensor({128}, int8), "128", "int8");
  require_equal(bytes == 300, tensor({false, false, false}));
  require_equal(bytes < 300, tensor({true, true, true}));
  require_equal(bytes > -1, tensor({true, true, true}));
  require_equal(tensor({0}, uint64) > -1, tensor({true}));
}

TEST_CASE("dividing integers gives float32") {
  require_equal(tensor({1, -7}) / 2, tensor({0.5, -3.5}));
  require_equal(tensor({1, 0}, int64) / 0, tensor({INFINITY, NAN}));
}

TEST_CASE("half types round to the nearest value, and ties to even") {
  const Tensor halves = cast(tensor({2049., 2051., 65519., 65520., 0x1p-25, 0x1.8p-24}), float16);
  CHECK(halves.to_vector<double>() == std::vector<double>{2048, 2052, 65504, INFINITY, 0, 0x1p-23});
  CHECK(cast(tensor({257., 259.}), bfloat16).to_vector<double>() == std::vector<double>{256, 260});
}

}  // namespace
}  // namespace reel
