// What the table's well-conditioned matrices cannot show.
#include <cmath>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

using In = const Tensor&;
using namespace linalg;

Tensor real(const detail::Literal& values) { return tensor(values, float64); }
Tensor transposed(In x) { return moveaxis(x, -1, -2); }

void require_error_both_ways(const std::function<Tensor(In)>& f, In x,
                             std::initializer_list<std::string_view> fragments,
                             Caller caller = Caller()) {
  require_error([&] { f(x); }, fragments, caller);
  require_error([&] { function([&](In input) { f(input); })(x); }, fragments, caller);
}

TEST_CASE("the factors of random matrices multiply back to them") {
  random::seed(1);
  for (const Shape& shape : {Shape{3, 70, 70}, Shape{2, 60, 9}, Shape{9, 60}}) {
    const Tensor a = random::normal(shape, float64);
    const auto [q, r] = qr(a);
    require_close(matmul(q, r), a, 1e-12);
    require_close(matmul(transposed(r), r), matmul(transposed(a), a), 1e-11);
    require_equal(triu(r), r);
    const auto [u, s, vh] = svd(a);
    require_close(matmul(u * expand_dims(s, -2), vh), a, 1e-11);

    const Tensor gram = matmul(r, transposed(r)) + eye(r.size(-2));
    const auto [values, vectors] = eigh(gram);
    require_close(values, flip(square(s), -1) + 1, 1e-11);
    require_close(matmul(gram, vectors), vectors * expand_dims(values, -2), 1e-11);
    require_close(matmul(cholesky(gram), transposed(cholesky(gram))), gram, 1e-11);
    require_close(matmul(gram, solve(gram, r)), r, 1e-11);
    require_close(slogdet(gram).logabsdet, sum(log(values), -1), 1e-11);
  }
}

TEST_CASE("an error names the first bad matrix of a batch, though its result is unused") {
  const Tensor good = real({{2, 1}, {1, 2}}), singular = real({{1, 2}, {2, 4}});
  const Tensor batch = reshape(stack({good, good, singular, singular}), {2, 2, 2, 2});
  require_error_both_ways(inv, batch, {"inv: matrix [1, 0] of float64[2, 2, 2, 2] is singular"});
  require_error_both_ways([](In a) { return solve(a, ones({2})); }, singular,
                          {"solve", "singular"});
  require_error_both_ways([](In a) { return solve_triangular(a, a); }, real({{1, 1}, {1, 0}}),
                          {"solve_triangular", "singular"});
  require_error_both_ways(cholesky, stack({good, -good}), {"matrix [1]", "not positive definite"});
  require_error_both_ways(cholesky, singular, {"not positive definite"});

  const Tensor many = where(reshape(arange(5000) % 2000 == 1999, {-1, 1, 1}), singular, good);
  require_error_both_ways(inv, many, {"matrix [1999]"});
}

TEST_CASE("a matrix that is not finite is refused") {
  const std::function<Tensor(In)> operations[] = {inv,
                                                  det,
                                                  cholesky,
                                                  [](In a) { return solve(a, a); },
                                                  [](In a) { return slogdet(a).sign; },
                                                  [](In a) { return qr(a).r; },
                                                  [](In a) { return eigh(a).eigenvalues; },
                                                  [](In a) { return svd(a).s; }};
  for (const auto& operation : operations) {
    require_error_both_ways(operation, stack({eye(2), eye(2) / 0}),
                            {"matrix [1]", "NaN or an infinity"});
  }
}

TEST_CASE("singular means that a pivot is lost in rounding, whatever the scale") {
  const Tensor dependent = reshape(arange(1, 10, float64), {3, 3});
  REQUIRE_ERROR(inv(dependent), "singular");
  require_equal(stack(leaves(slogdet(dependent))), real({0, -INFINITY}));
  require_close(inv(real({{1e-150, 0}, {0, 1e150}})), real({{1e150, 0}, {0, 1e-150}}), 1e-15);
  require_close(det(diag(real({1e200, 1e200, 1e-200, 1e-200}))), real(1), 1e-15);
  require_close(qr(real({{3e200}, {4e200}})).r, real({{5e200}}), 1e-15);
}

TEST_CASE("the determinant has every derivative at singular matrices") {
  const auto determinant = [](In a) { return det(a); };
  require_close(grad(determinant)(real({{1, 2}, {2, 4}})), real({{4, -2}, {-2, 1}}), 1e-14);
  require_close(grad(determinant)(reshape(arange(1, 10, float64), {3, 3})),
                real({{-3, 6, -3}, {6, -12, 6}, {-3, 6, -3}}), 1e-13);
  // The determinant of a matrix of ones plus t times the identity is t³ + 3t².
  const auto cubic = [](In t) { return det(1 + (t * eye(3, float64))); };
  require_close(grad(cubic)(real(0)), real(0), 1e-14);
  require_close(grad(grad(cubic))(real(0)), real(6), 1e-14);
  require_close(function(grad(grad(grad(cubic))))(real(0)), real(6), 1e-14);
}

TEST_CASE("a singular matrix that is masked out spoils no gradient of slogdet") {
  const auto loss = [](In a) {
    const auto [sign, logabsdet] = slogdet(a);
    return where(sign == 0, 0, logabsdet);
  };
  require_close(grad(loss)(stack({2 * eye(2), zeros({2, 2})})), stack({eye(2) / 2, zeros({2, 2})}));
}

TEST_CASE("repeated eigenvalues and singular values leave the true gradients finite") {
  const Tensor turn = qr(real({{1, 2, 3}, {4, 5, 7}, {2, 9, 1}})).q;
  const Tensor a = matmul(turn * real({1, 1, 3}), transposed(turn));
  require_close(grad([](In x) { return square(eigh(x).eigenvalues); })(a), 2 * a, 1e-13);
  require_close(grad([](In x) { return svd(x).s; })(turn), turn, 1e-13);

  // The vector of the lone eigenvalue turns by the change over the gap, which is 2.
  const Tensor diagonal = diag(real({1, 1, 3}));
  require_close(grad([](In x) { return eigh(x).eigenvectors.at(0, 2); })(diagonal),
                real({{0, 0, 0.25}, {0, 0, 0}, {0.25, 0, 0}}), 1e-13);
  // The nearest rotation to the identity moves by the skew part of the change.
  const auto rotation = [](In x) {
    const auto [u, s, vh] = svd(x);
    return matmul(u, vh).at(0, 1);
  };
  require_close(grad(rotation)(eye(2, float64)), real({{0, 0.5}, {-0.5, 0}}), 1e-13);
}

TEST_CASE("linear algebra on integers gives float32, and einsum keeps them") {
  const Tensor a = tensor({{1, 2}, {3, 4}});
  require_close(det(a), tensor(-2.0));
  require_close(solve(a, tensor({5, 11})), tensor({1.0, 2.0}));
  require_equal(einsum("ii", a), tensor(5));
  require_equal(einsum("ij,jk,kl", a, a, a), tensor({{37, 54}, {81, 118}}));
}

TEST_CASE("einsum multiplies in an order that keeps its intermediates small") {
  const Tensor tall = ones({2000, 2});
  reset_peak_memory();
  const int64_t before = memory_stats().in_use;
  require_equal(einsum("ia,ja,j->i", tall, tall, ones({2000})), full({2000}, 4000.0));
  REQUIRE(memory_stats().peak - before < 2000 * 2000);
}

TEST_CASE("einsum says what is wrong with an equation") {
  const Tensor a = zeros({2, 3});
  REQUIRE_ERROR(einsum("ij,jk", a), "needs 2 operands, got 1");
  REQUIRE_ERROR(einsum("i", a), "names 1 axes of operand 0", "float32[2, 3]");
  REQUIRE_ERROR(einsum("i{}", a), "letters", "i{}");
  REQUIRE_ERROR(einsum("...i...", a), "at most one");
  REQUIRE_ERROR(einsum("ij->i->j", a), "letters");
  REQUIRE_ERROR(einsum("ij->ii", a), "repeats 'i'");
  REQUIRE_ERROR(einsum("ij->k", a), "'k', which no operand has");
  REQUIRE_ERROR(einsum("ii", a), "equally long, got 2 and 3");
  REQUIRE_ERROR(einsum("ij,jk", a, a), "'j' must match or be 1, got 3 and 2");
}

TEST_CASE("linear algebra says which shapes do not fit") {
  REQUIRE_ERROR(inv(zeros({2, 3})), "inv: needs square matrices", "float32[2, 3]");
  REQUIRE_ERROR(svd(zeros({2})), "svd: needs matrices");
  REQUIRE_ERROR(solve(eye(2), zeros({3})), "solve", "a row for each");
  REQUIRE_ERROR(solve(zeros({2, 1, 1}), zeros({3, 1, 1})), "must broadcast");
  REQUIRE_ERROR(dot(zeros({2}), zeros({3})), "dot: inner dimensions");
}

}  // namespace
}  // namespace reel
