#include <algorithm>

#include "reel/reel.h"
#include "tests/ops/table/row.h"

namespace reel::table {
namespace {

using In = const Tensor&;
using Is = const Index&;

/// A row whose result has the shape `to(shape)`, and at each index the input's at `from(index)`.
Row movement(const std::string& name, const Sizes& shape, Tensor (*apply)(In), Sizes (*to)(Is),
             Index (*from)(Is)) {
  return {.name = name,
          .apply = [=](const Tensors& x) { return apply(x[0]); },
          .reference =
              [=](const Arguments& x) {
                return tabulate(to(x[0].shape), [&](Is i) { return x[0][from(i)]; });
              },
          .shapes = {{shape}}};
}

/// A row whose result has the input's elements in their order, and the shape `to(shape)`.
Row reshaping(const std::string& name, const Sizes& shape, Tensor (*apply)(In), Sizes (*to)(Is)) {
  return {.name = name,
          .apply = [=](const Tensors& x) { return apply(x[0]); },
          .reference = [=](const Arguments& x) { return Values{to(x[0].shape), x[0].elements}; },
          .shapes = {{shape}}};
}

Rows reshaping_rows() {
  Rows rows = {
      reshaping(
          "reshape", {6, kN}, [](In x) { return reshape(x, {2, x.size(1), 3}); },
          [](Is s) { return Sizes{2, s[1], 3}; }),
      reshaping(
          "reshape with -1", {kN, 6}, [](In x) { return reshape(x, {-1, 2}); },
          [](Is s) { return Sizes{3 * s[0], 2}; }),
      reshaping(
          "flatten", {2, kN, 3}, [](In x) { return flatten(x); },
          [](Is s) { return Sizes{6 * s[1]}; }),
      reshaping(
          "flatten from axis 1", {2, kN, 3}, [](In x) { return flatten(x, 1); },
          [](Is s) { return Sizes{2, 3 * s[1]}; }),
      reshaping(
          "flatten a scalar", {}, [](In x) { return flatten(x); }, [](Is) { return Sizes{1}; }),
      reshaping(
          "squeeze", {1, 3, 1}, [](In x) { return squeeze(x); }, [](Is) { return Sizes{3}; }),
      reshaping(
          "squeeze an axis", {1, kN, 1}, [](In x) { return squeeze(x, -1); },
          [](Is s) { return Sizes{1, s[1]}; }),
      reshaping(
          "expand_dims", {3, kN}, [](In x) { return expand_dims(x, {0, -1}); },
          [](Is s) { return Sizes{1, 3, s[1], 1}; }),
      reshaping("stop_gradient", {3, kN}, stop_gradient, [](Is s) { return s; }),
  };
  rows.back().differentiable = false;
  return rows;
}

Rows movement_rows() {
  const auto reversed = [](Is i) { return Index(i.rbegin(), i.rend()); };
  return {
      movement("transpose", {5, kN}, transpose, reversed, reversed),
      movement(
          "transpose in an order", {2, kN, 5}, [](In x) { return transpose(x, {1, 2, 0}); },
          [](Is s) { return Sizes{s[1], 5, 2}; }, [](Is i) { return Index{i[2], i[0], i[1]}; }),
      movement(
          "moveaxis", {2, 3, kN}, [](In x) { return moveaxis(x, -1, 0); },
          [](Is s) { return Sizes{s[2], 2, 3}; }, [](Is i) { return Index{i[1], i[2], i[0]}; }),
      movement(
          "broadcast_to", {kN, 1}, [](In x) { return broadcast_to(x, {2, x.size(0), 5}); },
          [](Is s) { return Sizes{2, s[0], 5}; }, [](Is i) { return i; }),
      movement(
          "split evenly", {kN, 6}, [](In x) { return split(x, 3, 1)[1]; },
          [](Is s) { return Sizes{s[0], 2}; }, [](Is i) { return Index{i[0], i[1] + 2}; }),
      movement(
          "split at positions", {7, kN}, [](In x) { return split(x, {2, 5})[1]; },
          [](Is s) { return Sizes{3, s[1]}; }, [](Is i) { return Index{i[0] + 2, i[1]}; }),
      movement(
          "subscript by a position", {3, kN}, [](In x) { return x[-2]; },
          [](Is s) { return Sizes{s[1]}; }, [](Is i) { return Index{1, i[0]}; }),
      movement(
          "subscript by a slice", {kN, 3}, [](In x) { return x[Slice(1, std::nullopt, 2)]; },
          [](Is s) { return Sizes{s[0] / 2, 3}; },
          [](Is i) { return Index{1 + (2 * i[0]), i[1]}; }),
      movement(
          "subscript backward", {kN, 8}, [](In x) { return x.at(Slice(), Slice(-2, 0, -2)); },
          [](Is s) { return Sizes{s[0], 3}; }, [](Is i) { return Index{i[0], 6 - (2 * i[1])}; }),
      movement(
          "subscript a column", {kN, 3}, [](In x) { return x.at(Slice(), 2); },
          [](Is s) { return Sizes{s[0]}; }, [](Is i) { return Index{i[0], 2}; }),
  };
}

Row concat_row(int64_t axis, std::vector<std::vector<Sizes>> shapes) {
  const auto reference = [axis](const Arguments& parts) {
    Sizes shape = parts[0].shape;
    shape[axis] = 0;
    for (const Values& part : parts) shape[axis] += part.shape[axis];
    return tabulate(shape, [&](Index index) {
      auto part = parts.begin();
      for (; index[axis] >= part->shape[axis]; ++part) index[axis] -= part->shape[axis];
      return (*part)[index];
    });
  };
  return {.name = "concat along axis " + std::to_string(axis),
          .apply = [axis](const Tensors& x) { return concat(x, axis); },
          .reference = reference,
          .shapes = std::move(shapes)};
}

}  // namespace

Rows shape_rows() {
  const auto stacked = [](const Arguments& x) {
    Sizes shape = x[0].shape;
    shape.push_back(std::ssize(x));
    return tabulate(shape, [&](Is i) { return x[i.back()][Index(i.begin(), i.end() - 1)]; });
  };
  Rows rows = {
      concat_row(0, {{{kN}, {3}, {kN}}, {{2, kN}, {0, kN}, {1, kN}}}),
      concat_row(1, {{{3, kN}, {3, 2}}, {{kN, 1}, {kN, 5}}}),
      {.name = "stack",
       .apply = [](const Tensors& x) { return stack(x, -1); },
       .reference = stacked,
       .shapes = {{{kN}, {kN}, {kN}}, {{}, {}}}},
  };
  for (const Rows& group : {reshaping_rows(), movement_rows()}) {
    rows.insert(rows.end(), group.begin(), group.end());
  }
  return rows;
}

}  // namespace reel::table
