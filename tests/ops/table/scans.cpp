// Operations that work along one axis of a matrix: running totals, sorts and searches.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/reel.h"
#include "tests/ops/table/row.h"

namespace reel::table {
namespace {

using In = const Tensor&;
using Line = std::vector<Real>;
using Transform = std::function<Line(const Line&)>;

Line line_of(const Values& x, int64_t axis, Index index) {
  Line line;
  for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis]) line.push_back(x[index]);
  return line;
}

/// `base` as a row that turns each line along `axis` into `transform(line)`.
Row along(int64_t axis, Row base, const std::function<Tensor(In)>& apply,
          const Transform& transform) {
  base.apply = [=](const Tensors& x) { return apply(x[0]); };
  base.reference = [=](const Arguments& x) {
    Sizes shape = x[0].shape;
    shape[axis] = std::ssize(transform(Line(shape[axis])));
    std::vector<Line> lines;
    lines.reserve(shape[1 - axis]);
    for (int64_t i = 0; i < shape[1 - axis]; ++i) {
      lines.push_back(transform(line_of(x[0], axis, {i, i})));
    }
    return tabulate(shape, [&](const Index& i) { return lines[i[1 - axis]][i[axis]]; });
  };
  base.shapes = {{{3, kN}}, {{kN, 5}}};
  return base;
}

Transform running(Real (*combine)(Real, Real)) {
  return [=](Line line) {
    std::partial_sum(line.begin(), line.end(), line.begin(), combine);
    return line;
  };
}

void add_running_totals(Rows& rows, int64_t axis) {
  const std::string suffix = " along axis " + std::to_string(axis);
  const auto sums = [=](In x) { return cumsum(x, axis); };
  const auto products = [=](In x) { return cumprod(x, axis); };
  const auto integers = [&](const std::string& name) {
    return Row{.name = name + suffix, .dtypes = kIntegers | kBool, .result = total_dtype};
  };
  rows.push_back(along(axis, {.name = "cumsum" + suffix, .dtypes = kFloats, .accuracy = {1, 1}},
                       sums, running([](Real a, Real b) { return a + b; })));
  rows.push_back(along(axis, integers("cumsum of integers"), sums,
                       running([](Real a, Real b) -> Real { return bits(a) + bits(b); })));
  rows.push_back(along(axis, {.name = "cumprod" + suffix, .dtypes = kFloats, .accuracy = {1}},
                       products, running([](Real a, Real b) { return a * b; })));
  rows.push_back(along(axis, integers("cumprod of integers"), products,
                       running([](Real a, Real b) -> Real { return bits(a) * bits(b); })));
}

using Order = bool (*)(Real, Real);

bool ascending(Real a, Real b) { return a < b || (std::isnan(b) && !std::isnan(a)); }
bool descending(Real a, Real b) { return ascending(-a, -b); }
bool largest_first(Real a, Real b) { return ascending(b, a); }

Transform positions(Order before, size_t most = SIZE_MAX) {
  return [=](const Line& line) {
    Line places(line.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, before, [&](Real i) { return line[bits(i)]; });
    places.resize(std::min(most, places.size()));
    return places;
  };
}

Transform elements(Order before, size_t most = SIZE_MAX) {
  return [=](Line line) {
    std::ranges::stable_sort(line, before);
    line.resize(std::min(most, line.size()));
    return line;
  };
}

Rows search_rows() {
  const auto in_one_row = [](const Arguments& x) {
    return tabulate(x[1].shape, [&](const Index& i) {
      return std::ranges::count_if(x[0].elements, [&](Real a) { return ascending(a, x[1][i]); });
    });
  };
  const auto in_rows = [](const Arguments& x) {
    return tabulate(x[1].shape, [&](const Index& i) {
      return std::ranges::count_if(line_of(x[0], 1, i),
                                   [&](Real a) { return !ascending(x[1][i], a); });
    });
  };
  return {
      {.name = "searchsorted",
       .apply = [](const Tensors& x) { return searchsorted(sort(x[0]), x[1]); },
       .reference = in_one_row,
       .shapes = {{{kN}, {2, 3}}, {{9}, {kN}}, {{kN}, {}}},
       .result = always<int64>},
      {.name = "searchsorted in rows",
       .apply = [](const Tensors& x) { return searchsorted(sort(x[0]), x[1], {.right = true}); },
       .reference = in_rows,
       .shapes = {{{2, kN}, {2, 3}}, {{kN, 4}, {kN, 2}}},
       .result = always<int64>},
  };
}

}  // namespace

Rows scan_rows() {
  Rows rows = {
      along(
          1, {.name = "sort"}, [](In x) { return sort(x); }, elements(ascending)),
      along(
          0, {.name = "sort downward"}, [](In x) { return sort(x, 0, {.descending = true}); },
          elements(descending)),
      along(
          1, {.name = "argsort", .result = always<int64>}, [](In x) { return argsort(x); },
          positions(ascending)),
      along(
          0, {.name = "argsort downward", .result = always<int64>},
          [](In x) { return argsort(x, 0, {.descending = true}); }, positions(descending)),
      along(
          1, {.name = "topk", .least_size = 2}, [](In x) { return topk(x, 2).values; },
          elements(largest_first, 2)),
      along(
          0, {.name = "topk of the smallest", .result = always<int64>, .least_size = 2},
          [](In x) { return topk(x, 2, 0, {.largest = false}).indices; }, positions(ascending, 2)),
  };
  for (const Row& row : search_rows()) rows.push_back(row);
  add_running_totals(rows, 0);
  add_running_totals(rows, 1);
  return rows;
}

}  // namespace reel::table
