#include "tests/ops/table/cases.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "lib/core/fail.h"

namespace reel::table {
namespace {

constexpr int64_t kEdgeSize = 19;

bool admits(const Domain& domain, Real value) {
  return domain.admits == nullptr || domain.admits(value);
}

Real draw(const Domain& domain, DType dtype, std::mt19937_64& engine) {
  if (dtype == bool_) return engine() % 2;
  while (true) {
    const Real share = std::ldexp(static_cast<Real>(engine()), -64);
    const Real low =
        is_integer(dtype) ? std::max(std::ceil(domain.low), lowest(dtype)) : domain.low;
    const Real value = is_integer(dtype) ? std::floor(low + (share * (domain.high + 1 - low)))
                                         : stored_as(dtype, low + (share * (domain.high - low)));
    if (admits(domain, value)) return value == 0 ? 0 : value;
  }
}

std::vector<Real> edge_values(const Domain& domain, DType dtype) {
  if (domain.dtype) return {domain.low, domain.high};
  std::vector<Real> values = {0, 1, -1, 2, 7, -9, lowest(dtype), highest(dtype)};
  if (is_floating(dtype)) {
    const Real tiniest = spacing(dtype, 0);
    values.insert(values.end(), {-0.0L, 0.5, -2.7, 1e-6, 20, -100, 1e6, -5e9, tiniest, -tiniest,
                                 INFINITY, -INFINITY, NAN});
  } else {
    const Real width = 8 * size_of(dtype);
    values.insert(values.end(), {lowest(dtype) + 1, width - 1, width, 100});
  }
  for (Real& value : values) value = stored_as(dtype, value);
  std::erase_if(values, [&](Real value) { return !admits(domain, value); });
  return values;
}

Arguments crossed_case(const Row& row, DType dtype) {
  const size_t arity = row.shapes[0].size();
  std::vector<std::vector<Real>> edges;
  Sizes counts;
  Arguments arguments;
  for (size_t i = 0; i < arity; ++i) {
    edges.push_back(edge_values(row.domain(i), dtype));
    counts.push_back(std::ssize(edges.back()));
  }
  for (size_t i = 0; i < arity; ++i) {
    arguments.push_back(tabulate(counts, [&](const Index& index) { return edges[i][index[i]]; }));
    arguments.back().dtype = row.domain(i).dtype.value_or(dtype);
  }
  return arguments;
}

std::vector<Arguments> sprinkled_cases(const Row& row, DType dtype) {
  const std::vector<Real> edges = is_floating(dtype) ? std::vector<Real>{NAN, INFINITY, -INFINITY}
                                                     : std::vector{lowest(dtype), highest(dtype)};
  std::mt19937_64 engine(1);
  std::vector<Arguments> cases = ordinary_cases(row, dtype, {kEdgeSize});
  for (Arguments& arguments : cases) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      for (Real& element : arguments[i].elements) {
        if (!row.domain(i).dtype && engine() % 16 == 0) element = edges[engine() % edges.size()];
      }
    }
  }
  return cases;
}

bool agrees(Real actual, Real exact, DType dtype, Accuracy accuracy) {
  const Real rounded = stored_as(dtype, exact);
  if (!is_floating(dtype)) return actual == rounded;
  if (std::isnan(rounded)) return std::isnan(actual);
  if (actual == rounded) return accuracy.ulps > 0 || std::signbit(actual) == std::signbit(rounded);
  if (accuracy.ulps == 0 || std::isinf(exact)) return false;
  const Real unit = spacing(dtype, std::max(std::abs(exact), accuracy.scale));
  return std::abs(actual - exact) <= accuracy.ulps * unit;
}

std::string spec_of(const Values& values) {
  return to_string(TensorSpec(values.shape, values.dtype));
}

Values in_float64(const std::function<Tensor(const Tensors&)>& apply, Arguments arguments) {
  for (const size_t i : floating_arguments(arguments)) arguments[i].dtype = float64;
  return to_values(apply(to_tensors(arguments)));
}

}  // namespace

const Rows& all_rows() {
  static const Rows rows = [] {
    Rows joined;
    for (const Rows& family : {elementwise_rows(), elementary_rows(), reduction_rows(), scan_rows(),
                               shape_rows(), repetition_rows(), indexing_rows(), matmul_rows(),
                               linalg_rows(), image_rows(), creation_rows()}) {
      joined.insert(joined.end(), family.begin(), family.end());
    }
    for (Row& row : joined) {
      if (!row.reference) row.reference = std::bind_front(in_float64, row.apply);
    }
    return joined;
  }();
  return rows;
}

Arguments ordinary_case(const Row& row, DType dtype, const std::vector<Sizes>& shapes, int64_t size,
                        int seed) {
  std::mt19937_64 engine(size + (int64_t{seed} << 32));
  Arguments arguments;
  for (Sizes shape : shapes) {
    std::ranges::replace(shape, kN, size);
    const Domain domain = row.domain(arguments.size());
    const DType own = domain.dtype.value_or(dtype);
    arguments.push_back(tabulate(shape, [&](const Index&) { return draw(domain, own, engine); }));
    arguments.back().dtype = own;
  }
  return arguments;
}

std::vector<Arguments> ordinary_cases(const Row& row, DType dtype, const Sizes& sizes) {
  std::vector<Arguments> cases;
  for (const std::vector<Sizes>& shapes : row.shapes) {
    const bool varies = std::ranges::any_of(
        shapes, [](const Sizes& shape) { return std::ranges::count(shape, kN) > 0; });
    for (const int64_t size : sizes) {
      if (size < row.least_size) continue;
      cases.push_back(ordinary_case(row, dtype, shapes, size));
      if (!varies) break;
    }
  }
  return cases;
}

std::vector<Arguments> edge_cases(const Row& row, DType dtype) {
  if (row.edges == Edges::none) return {};
  if (row.edges == Edges::crossed) return {crossed_case(row, dtype)};
  return sprinkled_cases(row, dtype);
}

Tensors to_tensors(const Arguments& arguments, Memory memory) {
  Tensors tensors;
  for (const Values& values : arguments) tensors.push_back(to_tensor(values, memory));
  return tensors;
}

bool has_gradients(const Row& row) {
  return row.differentiable && std::ranges::count(row.dtypes, float64) > 0 &&
         row.result(float64) == float64;
}

std::vector<size_t> floating_arguments(const Arguments& arguments) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_floating(arguments[i].dtype)) positions.push_back(i);
  }
  return positions;
}

Values weights_like(const Tensor& like) {
  std::mt19937_64 engine(2);
  Values weights = tabulate(Sizes(like.shape().begin(), like.shape().end()),
                            [&](const Index&) { return draw({0.5, 2}, like.dtype(), engine); });
  weights.dtype = like.dtype();
  return weights;
}

std::string describe(const Arguments& arguments) {
  std::string description;
  for (const Values& values : arguments) {
    description += spec_of(values) + ':';
    for (const Real element : values.elements)
      description += text(" {}", static_cast<double>(element));
    description += '\n';
  }
  return description;
}

std::string discrepancy(const Values& actual, const Values& expected, Accuracy accuracy) {
  if (actual.shape != expected.shape || actual.dtype != expected.dtype) {
    return text("got {}, not {}", spec_of(actual), spec_of(expected));
  }
  for (size_t i = 0; i < actual.elements.size(); ++i) {
    if (agrees(actual.elements[i], expected.elements[i], actual.dtype, accuracy)) continue;
    return text("element {} of {} is {}, not {}", i, spec_of(actual), actual.elements[i],
                expected.elements[i]);
  }
  return "";
}

}  // namespace reel::table
