// Tensors to and from Eigen's matrices and arrays. Element (i, j) stays element (i, j), whatever
// the storage order. A type that is a vector at compile time corresponds to a tensor of rank 1.
#pragma once

#include <Eigen/Core>
#include <memory>
#include <utility>

#include "reel/detail/matrix_elements.h"
#include "reel/ops/creation.h"
#include "reel/tensor.h"

namespace reel {

namespace detail {

template <class T>
using DynamicMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

/// A map that keeps its tensor's elements alive.
template <class T>
class TensorMap : public Eigen::Map<const DynamicMatrix<T>, Eigen::Unaligned,
                                    Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>> {
 public:
  explicit TensorMap(MatrixElements elements)
      : TensorMap::Map(static_cast<const T*>(elements.data), elements.rows, elements.columns,
                       {elements.column_stride, elements.row_stride}),
        owner_(std::move(elements.owner)) {}

 private:
  Tensor owner_;
};

}  // namespace detail

/// A tensor over the memory of a matrix, a map or a block, with no copy. As with `borrow`, the
/// memory must neither change nor go while the tensor or a view of it lives; `owner` may keep it.
template <class Derived>
  requires((Derived::Flags & Eigen::DirectAccessBit) != 0)
Tensor borrow_eigen(const Eigen::DenseBase<Derived>& matrix,
                    const std::shared_ptr<const void>& owner = {}) {
  const Derived& x = matrix.derived();
  if constexpr (Derived::IsVectorAtCompileTime) {
    return borrow(x.data(), {x.size()}, {.owner = owner, .strides = {x.innerStride()}});
  } else {
    return borrow(x.data(), {x.rows(), x.cols()},
                  {.owner = owner, .strides = {x.rowStride(), x.colStride()}});
  }
}

/// A temporary matrix would be gone before the tensor. Use `from_eigen`.
template <class Derived>
void borrow_eigen(const Eigen::PlainObjectBase<Derived>&&,
                  const std::shared_ptr<const void>& = {}) = delete;

/// The values of any dense expression, with its own dtype, in memory of their own.
template <class Derived>
Tensor from_eigen(const Eigen::DenseBase<Derived>& expression) {
  using Scalar = Derived::Scalar;
  const Shape shape = Derived::IsVectorAtCompileTime ? Shape{expression.size()}
                                                     : Shape{expression.rows(), expression.cols()};
  const Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> rows =
      expression.derived().matrix();
  return detail::copy_elements("from_eigen", rows.data(), rows.size(), dtype_of<Scalar>, shape);
}

/// A read-only `Eigen::Map` of a tensor of rank 2, or of rank 1 as a column, whose dtype is `T`.
/// It keeps the elements alive, and copies them only if an axis is reversed or broadcast.
template <detail::Number T>
detail::TensorMap<T> eigen_map(const Tensor& x) {
  return detail::TensorMap<T>(detail::matrix_elements("eigen_map", x, dtype_of<T>, false));
}

/// A copy of a tensor of rank 2, or of rank 1 as a column, converted as `cast` does.
template <detail::Number T>
detail::DynamicMatrix<T> to_eigen(const Tensor& x) {
  return detail::TensorMap<T>(detail::matrix_elements("to_eigen", x, dtype_of<T>, true));
}

}  // namespace reel
