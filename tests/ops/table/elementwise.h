// Rows for operations on each element, from a formula on numbers.
#pragma once

#include "tests/ops/table/row.h"

namespace reel::table {

struct Options {
  DTypes dtypes = kEveryDType;
  std::function<DType(DType)> result = same_dtype;
  Real ulps = 0;
  std::vector<Domain> domains{};
};

Row unary(const std::string& name, const std::function<Tensor(const Tensor&)>& apply,
          const std::function<Real(Real)>& formula, const Options& options = {});

Row binary(const std::string& name, Tensor (*apply)(const Tensor&, const Tensor&),
           const std::function<Real(Real, Real)>& formula, const Options& options = {});

}  // namespace reel::table
