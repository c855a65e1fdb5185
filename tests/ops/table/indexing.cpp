#include "reel/reel.h"
#include "tests/ops/table/row.h"

namespace reel::table {
namespace {

// Every indexed axis has this size.
constexpr int64_t kSize = 5;

Domain indices(DType dtype) { return {-kSize, kSize - 1, dtype}; }

int64_t place(Real index) { return static_cast<int64_t>(index < 0 ? index + kSize : index); }

Values taken(const Values& x, const Values& picks, int64_t axis) {
  Sizes shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), picks.shape.begin(), picks.shape.end());
  return tabulate(shape, [&](Index index) {
    const auto first = index.begin() + axis;
    const auto last = first + std::ssize(picks.shape);
    const int64_t pick = place(picks[Index(first, last)]);
    index.insert(index.erase(first, last), pick);
    return x[index];
  });
}

/// The shape of `take_along_axis`.
Sizes picked_shape(const Values& x, const Values& picks, int64_t axis) {
  Sizes shape = x.shape;
  shape[axis] = 1;
  return broadcast_sizes(shape, picks.shape);
}

Values taken_along(const Values& x, const Values& picks, int64_t axis) {
  return tabulate(picked_shape(x, picks, axis), [&](Index index) {
    index[axis] = place(picks[index]);
    return x[index];
  });
}

/// For matrices.
Values scattered(const Arguments& x, int64_t axis, Real (*combine)(Real old, Real update, DType)) {
  Values result = x[0];
  for_each_index(picked_shape(x[0], x[1], axis), [&](const Index& index) {
    Index target = index;
    target[axis] = place(x[1][index]);
    Real& element = result.elements[(target[0] * result.shape[1]) + target[1]];
    element = combine(element, x[2][index], result.dtype);
  });
  return result;
}

Real replace(Real /*old*/, Real update, DType /*dtype*/) { return update; }

Real accumulate(Real old, Real update, DType dtype) {
  return is_floating(dtype) ? old + update : static_cast<Real>(bits(old) + bits(update));
}

void add_rows_along(Rows& rows, int64_t axis, DType index_dtype) {
  // A matrix with `size` along the axis and `other` across it.
  const auto shape = [axis](int64_t size, int64_t other) {
    return axis == 0 ? Sizes{size, other} : Sizes{other, size};
  };
  const std::string suffix = " along axis " + std::to_string(axis);
  const std::vector<Domain> domains = {{}, indices(index_dtype)};
  const std::vector<std::vector<Sizes>> scatter_shapes = {
      {shape(kSize, kN), shape(7, kN), shape(7, kN)},
      {shape(kSize, kN), shape(7, 1), shape(7, kN)},
      {shape(kSize, 3), shape(kN, 3), {}}};
  rows.push_back(
      {.name = "take" + suffix,
       .apply = [=](const Tensors& x) { return take(x[0], x[1], axis); },
       .reference = [=](const Arguments& x) { return taken(x[0], x[1], axis); },
       .shapes = {{shape(kSize, kN), {2, 3}}, {shape(kSize, 3), {kN}}, {shape(kSize, kN), {}}},
       .domains = domains});
  rows.push_back({.name = "take_along_axis" + suffix,
                  .apply = [=](const Tensors& x) { return take_along_axis(x[0], x[1], axis); },
                  .reference = [=](const Arguments& x) { return taken_along(x[0], x[1], axis); },
                  .shapes = {{shape(kSize, kN), shape(2, kN)},
                             {shape(kSize, 3), shape(kN, 1)},
                             {shape(kSize, 1), shape(2, kN)}},
                  .domains = domains});
  rows.push_back({.name = "scatter" + suffix,
                  .apply = [=](const Tensors& x) { return scatter(x[0], x[1], x[2], axis); },
                  .reference = [=](const Arguments& x) { return scattered(x, axis, replace); },
                  .shapes = scatter_shapes,
                  .domains = domains});
  rows.push_back({.name = "scatter_add" + suffix,
                  .apply = [=](const Tensors& x) { return scatter_add(x[0], x[1], x[2], axis); },
                  .reference = [=](const Arguments& x) { return scattered(x, axis, accumulate); },
                  .shapes = scatter_shapes,
                  .domains = domains,
                  .dtypes = kNumbers,
                  .accuracy = {.ulps = 8, .scale = 8}});
}

Values sliced(const Arguments& x) {
  const auto start = static_cast<int64_t>(x[1].elements[0]);
  return tabulate({2, x[0].shape[1]}, [&](const Index& i) { return x[0][{start + i[0], i[1]}]; });
}

Values updated(const Arguments& x) {
  return tabulate(x[0].shape, [&](const Index& i) {
    const int64_t column = i[1] - static_cast<int64_t>(x[1].elements[0]);
    return column >= 0 && column < 2 ? x[2][{i[0], column}] : x[0][i];
  });
}

Values encoded(const Arguments& x) {
  Sizes shape = x[0].shape;
  shape.push_back(kSize);
  return tabulate(shape,
                  [&](const Index& i) { return x[0][Index(i.begin(), i.end() - 1)] == i.back(); });
}

}  // namespace

Rows indexing_rows() {
  const Domain start{0, kSize - 2, int32};
  Rows rows = {
      {.name = "take from the flattened tensor",
       .apply = [](const Tensors& x) { return take(x[0], x[1]); },
       .reference = [](const Arguments& x) { return taken({{kSize}, x[0].elements}, x[1], 0); },
       .shapes = {{{1, kSize}, {kN}}},
       .domains = {{}, indices(int8)}},
      {.name = "subscript by a tensor",
       .apply = [](const Tensors& x) { return x[0][x[1]]; },
       .reference = [](const Arguments& x) { return taken(x[0], x[1], 0); },
       .shapes = {{{kSize, 2}, {kN}}},
       .domains = {{}, indices(int64)}},
      {.name = "dynamic_slice",
       .apply = [](const Tensors& x) { return dynamic_slice(x[0], x[1], 2); },
       .reference = sliced,
       .shapes = {{{kSize, kN}, {}}},
       .domains = {{}, start}},
      {.name = "dynamic_update",
       .apply = [](const Tensors& x) { return dynamic_update(x[0], x[1], x[2], 1); },
       .reference = updated,
       .shapes = {{{kN, kSize}, {}, {kN, 2}}},
       .domains = {{}, start}},
      {.name = "one_hot",
       .apply = [](const Tensors& x) { return one_hot(x[0], kSize); },
       .reference = encoded,
       .shapes = {{{kN}}, {{2, kN}}, {{}}},
       .domains = {{0, kSize - 1}},
       .dtypes = kIntegers,
       .result = always<float32>,
       .edges = Edges::none},
  };
  add_rows_along(rows, 0, int32);
  add_rows_along(rows, 1, int64);
  return rows;
}

}  // namespace reel::table
