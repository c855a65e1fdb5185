#include <cmath>
#include <sstream>
#include <string>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

TEST_CASE("a tensor prints its values, then its dtype and shape") {
  CHECK(to_string(tensor({1.5, -2.0})) == "[1.5, -2] float32[2]");
  CHECK(to_string(tensor({true, false})) == "[true, false] bool[2]");
  CHECK(to_string(tensor({65, -1}, int8)) == "[65, -1] int8[2]");
  CHECK(to_string(tensor({NAN, -INFINITY})) == "[nan, -inf] float32[2]");
  CHECK(to_string(zeros({0, 3})) == "[] float32[0, 3]");
  CHECK(to_string(Tensor()) == "Tensor{}");
}

TEST_CASE("columns line up, in the order of the view") {
  std::ostringstream out;
  out << transpose(tensor({{1, 200}, {30, 4}}));
  CHECK(out.str() ==
        "[[  1,  30],\n"
        " [200,   4]] int32[2, 2]");
}

TEST_CASE("the middle of a long axis is left out") {
  CHECK(to_string(arange(2000)) == "[0, 1, 2, ..., 1997, 1998, 1999] int32[2000]");
}

TEST_CASE("a number prints in the fewest digits that read back the same") {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    CHECK(to_string(tensor(0.1, dtype)) == "0.1");
    const Tensor third = tensor(1.0 / 3, dtype);
    require_equal(tensor(std::stod(to_string(third)), dtype), third);
  }
}

}  // namespace
}  // namespace reel
