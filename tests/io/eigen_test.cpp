#include "reel/eigen.h"

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

using ByRows = Eigen::Matrix<double, 2, 3, Eigen::RowMajor>;

Tensor numbers() { return tensor({{1, 2, 3}, {4, 5, 6}}, float64); }

template <class T>
constexpr bool kCanBorrow = requires { borrow_eigen(std::declval<T>()); };
static_assert(kCanBorrow<Eigen::MatrixXd&> && kCanBorrow<Eigen::Map<Eigen::MatrixXd>>);
static_assert(!kCanBorrow<Eigen::MatrixXd>);

TEST_CASE("from_eigen keeps each element's place, and copies") {
  const ByRows by_rows{{1, 2, 3}, {4, 5, 6}};
  Eigen::MatrixXd by_columns = by_rows;
  const Tensor copied = from_eigen(by_columns);
  by_columns.setZero();
  require_equal(copied, numbers());
  require_equal(from_eigen(by_rows), numbers());
  require_equal(from_eigen(by_rows.transpose().array() * 2), transpose(numbers()) * 2);
  require_equal(from_eigen(Eigen::RowVector2i(7, 8)), tensor({7, 8}));
  require_equal(from_eigen(Eigen::MatrixXf(0, 3)), zeros({0, 3}));
}

TEST_CASE("borrow_eigen shares the memory of matrices and blocks") {
  const ByRows by_rows{{1, 2, 3}, {4, 5, 6}};
  const Eigen::MatrixXd by_columns = by_rows;
  require_equal(borrow_eigen(by_rows), numbers());
  require_equal(borrow_eigen(by_columns), numbers());
  require_equal(borrow_eigen(by_columns.row(1)), numbers()[1]);
  require_equal(borrow_eigen(by_rows.rightCols(2)), numbers().at(Slice(), Slice(1, 3)));
  REQUIRE(eigen_map<double>(borrow_eigen(by_columns)).data() == by_columns.data());
}

TEST_CASE("a map of a tensor reads any view, and outlives the handle") {
  const ByRows expected{{1, 2, 3}, {4, 5, 6}};
  const auto map = eigen_map<double>(numbers());
  const Tensor reuses_freed_memory = -numbers();
  REQUIRE(map.isApprox(expected));
  REQUIRE(eigen_map<double>(transpose(numbers())).isApprox(expected.transpose()));
  REQUIRE(eigen_map<double>(flip(numbers())).isApprox(expected.reverse()));
  REQUIRE(eigen_map<double>(numbers().at(Slice(), 1)).isApprox(expected.col(1)));
  REQUIRE(to_eigen<int>(broadcast_to(tensor(2.5), {2, 2})).isConstant(2));
}

TEST_CASE("a tensor that is no matrix of that type is refused") {
  REQUIRE_ERROR(eigen_map<float>(numbers()), "eigen_map: needs float32", "float64[2, 3]");
  REQUIRE_ERROR(to_eigen<float>(zeros({1, 1, 1})), "to_eigen: needs one or two axes");
  REQUIRE_ERROR(function([](const Tensor& x) { to_eigen<float>(x); })(numbers()), "to_eigen",
                "traced");
}

}  // namespace
}  // namespace reel
