#include "lib/core/symbolic.h"
#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

TEST_CASE("a Dim computes and compares with every integer type") {
  const Dim seven = size_t{7};
  CHECK(seven + 1U == 8);
  CHECK(10L - seven == 3);
  CHECK(seven * seven == 49);
  CHECK(-seven / 2 == -3);
  CHECK(seven % short{4} == 3);
  CHECK(seven < size_t{8});
  CHECK(seven > -1);
  CHECK(static_cast<int64_t>(seven) == 7);
}

TEST_CASE("a Dim is a weak integer beside a tensor") {
  const Tensor x = tensor({2.0, 6.0}, float16);
  require_equal(x / x.size(0), tensor({1.0, 3.0}, float16));
}

TEST_CASE("Dim arithmetic refuses overflow and division by zero") {
  REQUIRE_ERROR(Dim(INT64_MAX) + 1, "64 bits");
  REQUIRE_ERROR(Dim(int64_t{1} << 40) * (int64_t{1} << 40), "64 bits");
  REQUIRE_ERROR(Dim(1) / 0, "zero");
  REQUIRE_ERROR(Dim(1) % 0, "zero");
}

TEST_CASE("dynamic is no number") {
  CHECK((dynamic != -1));
  CHECK(to_string(TensorSpec({dynamic, 3})) == "float32[dynamic, 3]");
  REQUIRE_ERROR(dynamic + 1, "dynamic");
  REQUIRE_ERROR(zeros({dynamic}), "zeros", "dynamic");
}

TEST_CASE("equal expressions in symbols are equal Dims") {
  const Dim n = symbol(0);
  const Dim m = symbol(1);
  CHECK((n + m) * (n - m) == (n * n) - (m * m));
  CHECK((6 * n * m) / (2 * m) == 3 * n);
  CHECK(n + 1 - n == 1);
  CHECK_FALSE((n + 1 - n).is_symbolic());
  CHECK(n != m);
  CHECK(n + 1 > n);
}

TEST_CASE("a symbolic Dim has a number only once its symbols do") {
  const Dim size = ((symbol(0) + 1) / 2 * symbol(1)) + (symbol(0) % 3);
  REQUIRE_ERROR(static_cast<int64_t>(size), "not known while tracing");
  REQUIRE_ERROR(size < 5, "not known while tracing");
  CHECK(substitute(size, [](int number) { return Dim(number == 0 ? 8 : 10); }) == 42);
}

}  // namespace
}  // namespace reel
