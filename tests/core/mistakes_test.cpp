// Mistakes that must not compile, each beside the nearest spelling that must.
#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

template <class T>
concept AssignsElement = requires(T x) { x[0] = 5; };
template <class T>
concept AddsToElement = requires(T x) { x[0] += 1; };
template <class T>
concept Rebinds = requires(T x) {
  x = 5;
  x += 1;
};

template <class A, class B>
concept Max = requires(A a, B b) { max(a, b); };
template <class A, class B>
concept Min = requires(A a, B b) { min(a, b); };
template <class A, class B>
concept Sum = requires(A a, B b) { sum(a, b); };

TEST_CASE("an element cannot be assigned") {
  STATIC_REQUIRE(Rebinds<Tensor>);
  STATIC_REQUIRE_FALSE(AssignsElement<Tensor>);
  STATIC_REQUIRE_FALSE(AddsToElement<Tensor>);
  STATIC_REQUIRE_FALSE(AssignsElement<Variable>);
}

TEST_CASE("only integers are axes") {
  STATIC_REQUIRE((Max<Tensor, int> && Min<Variable, size_t> && Sum<Tensor, int64_t>));
  STATIC_REQUIRE_FALSE((Max<Tensor, double> || Min<Tensor, double> || Sum<Tensor, bool>));
}

TEST_CASE("max and min are not the elementwise operations") {
  STATIC_REQUIRE_FALSE((Max<Tensor, Tensor> || Max<Variable, Tensor> || Max<Variable, Variable>));
  STATIC_REQUIRE_FALSE((Min<Tensor, Tensor> || Min<Tensor, Variable>));
}

TEST_CASE("max and min do not reduce a number or a size") {
  STATIC_REQUIRE_FALSE((Max<int, int> || Max<double, int> || Max<Dim, int> || Max<Dim, Dim>));
  STATIC_REQUIRE_FALSE((Min<int, int> || Min<double, int> || Min<Dim, int> || Min<int, Tensor>));
}

TEST_CASE("a tensor is no C++ number, and a variable is made on purpose") {
  STATIC_REQUIRE(
      (std::is_constructible_v<bool, Tensor> && std::is_constructible_v<Variable, Tensor>));
  STATIC_REQUIRE_FALSE(
      (std::is_convertible_v<Tensor, bool> || std::is_convertible_v<Tensor, double>));
  STATIC_REQUIRE_FALSE((std::is_assignable_v<Variable&, Tensor>));
}

}  // namespace
}  // namespace reel
