// The rules of docs/numbers.md, eager and traced.
#include <cfloat>
#include <cmath>

#include "tests/ops/modes.h"

namespace reel {
namespace {

using In = const Tensor&;

TEST_CASE("shapes broadcast as in NumPy") {
  const Mode run = EACH_MODE();
  require_equal(run(add, tensor({{10}, {20}}), tensor({1, 2})), tensor({{11, 12}, {21, 22}}));
  REQUIRE_ERROR(run(add, ones({2}), ones({3})), "add", "float32[2]", "float32[3]");
}

TEST_CASE("dtypes promote as in PyTorch, whatever their ranks") {
  const Mode run = EACH_MODE();
  struct Promotion {
    DType a, b, result;
  };
  for (const auto [a, b, result] : std::initializer_list<Promotion>{{int32, float32, float32},
                                                                    {int64, float16, float16},
                                                                    {float32, float64, float64},
                                                                    {float16, bfloat16, float32},
                                                                    {uint8, int8, int16},
                                                                    {bool_, int8, int8},
                                                                    {uint32, int8, int64}}) {
    require_equal(run(add, ones({2}, a), ones({}, b)), full({2}, 2, result));
    require_equal(run(matmul, ones({1, 2}, a), ones({2, 1}, b)), full({1, 1}, 2, result));
  }
  REQUIRE_ERROR(run(add, ones({2}, uint64), ones({2}, int8)), "uint64", "int8");
}

TEST_CASE("division is IEEE's, and gives float32 for integers") {
  const Mode run = EACH_MODE();
  require_equal(run(divide, tensor({7, 1, -1, 0}, int64), tensor({2, 0, 0, 0}, int64)),
                tensor({3.5, INFINITY, -INFINITY, NAN}));
}

TEST_CASE("a number takes the dtype of a tensor of its kind or a higher one") {
  const Mode run = EACH_MODE();
  require_equal(run(multiply, tensor(1.0, float64), 0.1), tensor(0.1, float64));
  require_equal(run([](In x) { return x * 0.1; }, tensor(1.0, float64)), tensor(0.1, float64));
  require_equal(run(add, tensor(1, uint8), 2), tensor(3, uint8));
  require_equal(run(add, tensor(1, bfloat16), 2), tensor(3, bfloat16));
  require_equal(run(add, tensor(1, int64), 0.5), tensor(1.5, float32));
  require_equal(run(add, tensor(true), 1), tensor(2, int32));
}

TEST_CASE("operations on numbers alone stay weak") {
  const Mode run = EACH_MODE();
  const Tensor root = run([](In x) { return sqrt(x + 1); }, 1);
  CHECK(root.spec().weak);
  require_equal(root * tensor(1, float64), tensor(std::sqrt(2.0), float64));
  CHECK((root * tensor(1, float16)).dtype() == float16);
}

TEST_CASE("weakness is part of the trace key") {
  auto scaled = function([](In x) { return x * ones({}, float32); });
  CHECK(scaled(2.0).dtype() == float32);
  CHECK(scaled(tensor(2.0, float64)).dtype() == float64);
  CHECK(scaled.trace_count() == 2);
}

TEST_CASE("a number in a variable is int32 or float32") {
  const Mode run = EACH_MODE();
  const auto kept = [](In x) { return Variable(x).value(); };
  require_equal(run(kept, 2), tensor(2, int32));
  require_equal(run(kept, 0.5), tensor(0.5, float32));
}

TEST_CASE("an integer that does not fit throws, except in comparisons") {
  const Mode run = EACH_MODE();
  const Tensor bytes = tensor({44, 255}, uint8);
  REQUIRE_ERROR(run(add, bytes, 300), "300", "uint8");
  REQUIRE_ERROR(run([](In x) { return x + 300; }, bytes), "300", "uint8");
  require_equal(run(less, bytes, 300), tensor({true, true}));
  require_equal(run(equal, bytes, -1), tensor({false, false}));
}

TEST_CASE("no rewrite changes an IEEE result") {
  const Mode run = EACH_MODE();
  const Tensor infinite = tensor({INFINITY, 2.0});
  require_equal(run([](In x) { return x * 0; }, infinite), tensor({NAN, 0.0}));
  require_equal(run([](In x) { return subtract(x, x); }, infinite), tensor({NAN, 0.0}));
  require_equal(run([](In x) { return divide(x, x); }, infinite), tensor({NAN, 1.0}));
  require_equal(run([](In x) { return 1 / (x + 0); }, tensor(-0.0)), tensor(INFINITY));
  require_equal(run([](In x) { return (x + 1e10) - 1e10; }, tensor(1.0)), tensor(0.0));
  require_equal(run([](In x) { return x / 10; }, tensor(9.0)), tensor(9.0F / 10.0F));
}

TEST_CASE("subnormals are kept unless the user asks otherwise") {
  const Mode run = EACH_MODE();
  const Tensor least = tensor(FLT_MIN), half = tensor(0.5);
  CHECK(run(multiply, least, half).item<float>() == FLT_MIN / 2);
  set_flush_subnormals(true);
  const Tensor flushed = run(multiply, least, half);
  set_flush_subnormals(false);
  CHECK(flushed.item<float>() == 0);
}

TEST_CASE("training repeats bit for bit from a seed") {
  const Mode run = EACH_MODE();
  const auto train = [&] {
    random::seed(5);
    const nn::Linear layer(300, 200);
    optim::Adam adam(layer);
    const auto step = [&] {
      GradientTape tape;
      const Tensor loss = mean(square(layer(random::normal({256, 300}))));
      adam.apply(tape.gradient(loss, adam.variables()));
      return loss;
    };
    for (int i = 0; i < 3; ++i) run(step);
    return variables(layer)[0].value();
  };
  require_equal(train(), train());
}

TEST_CASE("NaN propagates from every position of a vector and its tail") {
  const Mode run = EACH_MODE();
  constexpr int kSize = 35;
  const Tensor x = where(eye(kSize, bool_), NAN, arange(kSize, float32));
  for (const int axis : {0, 1}) {
    require_equal(run([=](In y) { return max(y, axis); }, x), full({kSize}, NAN));
    require_equal(run([=](In y) { return min(y, axis); }, x), full({kSize}, NAN));
    require_equal(run([=](In y) { return argmax(y, axis); }, x), arange(kSize, int64));
  }
  const auto limits = [](In y) {
    return stack({maximum(y, 5), minimum(5, y), relu(y), clip(y, 1, 2)});
  };
  require_equal(isnan(run(limits, x)), broadcast_to(eye(kSize, bool_), {4, kSize, kSize}));

  const Tensor two = tensor({1.0, NAN, 8.0, -NAN});
  require_equal(run([](In y) { return max(y); }, two), tensor(NAN));
  require_equal(run([](In y) { return argmax(y); }, two), tensor(1, int64));
  require_equal(run([](In y) { return sort(y); }, two), tensor({1.0, 8.0, NAN, NAN}));
}

TEST_CASE("integers wrap, divide by flooring, and raise no signal") {
  const Mode run = EACH_MODE();
  require_equal(run(add, tensor(127, int8), 1), tensor(-128, int8));
  require_equal(run([](In x) { return x * 16 / 2; }, tensor(17, uint8)), tensor(8.0));
  require_equal(run(floor_divide, tensor({-9, 9}), tensor({4, -4})), tensor({-3, -3}));
  require_equal(run(remainder, tensor({-9, 9}), tensor({4, -4})), tensor({3, -3}));
  require_equal(run(floor_divide, tensor(INT32_MIN), tensor(-1)), tensor(INT32_MIN));
  require_equal(run(remainder, tensor(INT64_MIN, int64), tensor(-1)), tensor(0, int64));
  REQUIRE_ERROR(run(floor_divide, tensor({1, 2}), tensor({1, 0})), "division by zero");
  REQUIRE_ERROR(run(remainder, tensor({1, 2}), 0), "division by zero");
}

TEST_CASE("casts from floats saturate, and NaN gives 0") {
  const Mode run = EACH_MODE();
  require_equal(run([](In x) { return cast(x, int32); }, tensor({NAN, INFINITY, -5e9, -2.7})),
                tensor({0, INT32_MAX, INT32_MIN, -2}));
}

TEST_CASE("long sums and variances are accurate along any axis") {
  const Mode run = EACH_MODE();
  const int axis = GENERATE(0, 1);
  const auto along = [=](In x) { return copy(moveaxis(x, 0, axis)); };
  const Tensor tenths = along(full({1'000'000, 2}, 0.1));
  require_close(run([=](In x) { return sum(x, axis); }, tenths), full({2}, 1e5), 1e-5);
  require_close(run([](In x) { return sum(x); }, tenths), tensor(2e5), 1e-5);
  require_close(run([=](In x) { return take(cumsum(x, axis), -1, axis); }, tenths), full({2}, 1e5),
                1e-6);
  const Tensor far = along(tile(tensor({{1000.0}, {1001.0}}), {500'000, 2}));
  require_close(run([=](In x) { return var(x, axis); }, far), full({2}, 0.25), 1e-6);
}

TEST_CASE("half types accumulate in float32") {
  const Mode run = EACH_MODE();
  const DType dtype = GENERATE(float16, bfloat16);
  const Tensor units = copy(ones({8192}, dtype)), count = tensor(8192, dtype);
  require_equal(run([](In x) { return sum(x); }, units), count);
  require_equal(run([](In x) { return cumsum(x)[-1]; }, units), count);
  require_equal(run(matmul, units, units), count);
  require_equal(run([](In x) { return mean(x * 1024); }, units), tensor(1024, dtype));
}

TEST_CASE("elementary functions keep their digits at small and large arguments") {
  const Mode run = EACH_MODE();
  const auto error = [&](Tensor (*ours)(In), double (*exact)(double), float x) {
    const auto truth = static_cast<float>(exact(x));
    return std::abs(run(ours, tensor(x)).item() - exact(x)) / (std::nextafter(truth, 9.0F) - truth);
  };
  CHECK(error(tanh, std::tanh, 1e-6F) <= 4);
  CHECK(error(exp, std::exp, -100) <= 4);
  CHECK(error(sin, std::sin, 1e6F) <= 4);
}

TEST_CASE("indices are checked, and negative ones count from the end") {
  const Mode run = EACH_MODE();
  const auto pick = [](In x, In index) { return take(x, index); };
  require_equal(run(pick, tensor({5, 6}), -1), tensor(6));
  REQUIRE_ERROR(run(pick, tensor({5, 6}), 2), "index 2", "size 2");
  REQUIRE_ERROR(run(pick, tensor({5, 6}), tensor({0, -3})), "index -3", "size 2");
}

TEST_CASE("offsets have 64 bits") {
  const Mode run = EACH_MODE();
  const auto pick = [](In row, In index) {
    return take(broadcast_to(row, {int64_t{1} << 33, 3}), index, 0);
  };
  require_equal(run(pick, tensor({1, 2, 3}), tensor((int64_t{1} << 33) - 1, int64)),
                tensor({1, 2, 3}));
  REQUIRE_ERROR(run(pick, tensor({1, 2, 3}), tensor(int64_t{1} << 33, int64)), "8589934592");
}

TEST_CASE("empty tensors work everywhere") {
  const Mode run = EACH_MODE();
  const Tensor none = zeros({0});
  require_equal(run([](In x) { return sum(x); }, none), tensor(0.0));
  require_equal(run([](In x) { return prod(x); }, none), tensor(1.0));
  require_equal(run([](In x) { return mean(x); }, none), tensor(NAN));
  REQUIRE_ERROR(run([](In x) { return max(x); }, none), "max", "empty");
  require_equal(run(matmul, ones({2, 0}), ones({0, 3})), zeros({2, 3}));
}

}  // namespace
}  // namespace reel
