// Arrays as the references see them: plain numbers, with none of reel's arithmetic.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "reel/tensor.h"

namespace reel::table {

/// Holds every element of every dtype exactly.
using Real = long double;
using Sizes = std::vector<int64_t>;
using Index = std::vector<int64_t>;

struct Values {
  /// The element at `index`, to which these values broadcast.
  Real operator[](const Index& index) const;

  Sizes shape;
  std::vector<Real> elements;
  DType dtype = float64;
};

void for_each_index(const Sizes& shape, const std::function<void(const Index&)>& visit);
Values tabulate(const Sizes& shape, const std::function<Real(const Index&)>& element);
Sizes broadcast_sizes(const Sizes& a, const Sizes& b);

/// An integer's two's complement, in which arithmetic wraps.
uint64_t bits(Real integer);

Real lowest(DType dtype);
Real highest(DType dtype);
/// The distance between the floats around `x`.
Real spacing(DType dtype, Real x);
/// What `dtype` makes of `x`. Floats round to nearest, and whole numbers wrap.
Real stored_as(DType dtype, Real x);

enum class Memory : uint8_t {
  row_major,
  column_major,
  gapped,
  reversed,
  repeated,  ///< With stride 0 along each axis where the values allow it.
};

Tensor to_tensor(const Values& values, Memory memory = Memory::row_major);
Values to_values(const Tensor& x);

}  // namespace reel::table
