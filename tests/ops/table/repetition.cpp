// Operations that reorder, repeat or surround elements, and those on diagonals.
#include <algorithm>

#include "reel/reel.h"
#include "tests/ops/table/row.h"

namespace reel::table {
namespace {

using In = const Tensor&;
using Is = const Index&;
using X = const Values&;

/// A row whose result has the shape `to(shape)`, and the elements `element(input, index)`.
Row layout(const std::string& name, const Sizes& shape, const std::function<Tensor(In)>& apply,
           Sizes (*to)(Is), const std::function<Real(X, Is)>& element) {
  const auto reference = [=](const Arguments& x) {
    return tabulate(to(x[0].shape), [&](Is i) { return element(x[0], i); });
  };
  return {.name = name,
          .apply = [=](const Tensors& x) { return apply(x[0]); },
          .reference = reference,
          .shapes = {{shape}}};
}

Sizes same(Is shape) { return shape; }

int64_t wrapped(int64_t i, int64_t size) { return ((i % size) + size) % size; }
int64_t clamped(int64_t i, int64_t size) { return std::clamp<int64_t>(i, 0, size - 1); }

int64_t reflected(int64_t i, int64_t size) {
  if (size == 1) return 0;
  if (i < 0) return reflected(-i, size);
  return i < size ? i : reflected((2 * (size - 1)) - i, size);
}

Rows reordering_rows() {
  return {
      layout(
          "flip", {3, kN}, [](In x) { return flip(x); }, same,
          [](X x, Is i) { return x[{2 - i[0], x.shape[1] - 1 - i[1]}]; }),
      layout(
          "flip an axis", {kN, 4}, [](In x) { return flip(x, 1); }, same,
          [](X x, Is i) { return x[{i[0], 3 - i[1]}]; }),
      layout(
          "roll", {kN, 4}, [](In x) { return roll(x, 5); }, same,
          [](X x, Is i) { return x.elements[wrapped((4 * i[0]) + i[1] - 5, 4 * x.shape[0])]; }),
      layout(
          "roll along axes", {3, kN}, [](In x) { return roll(x, {-4, 2}, {0, 1}); }, same,
          [](X x, Is i) { return x[{(i[0] + 4) % 3, wrapped(i[1] - 2, x.shape[1])}]; }),
      layout(
          "tile", {2, kN}, [](In x) { return tile(x, {2, 1, 2}); },
          [](Is s) { return Sizes{2, 2, 2 * s[1]}; },
          [](X x, Is i) { return x[{i[1], i[2] % x.shape[1]}]; }),
      layout(
          "repeat", {2, kN}, [](In x) { return repeat(x, 2); },
          [](Is s) { return Sizes{4 * s[1]}; }, [](X x, Is i) { return x.elements[i[0] / 2]; }),
      layout(
          "repeat along an axis", {kN, 2}, [](In x) { return repeat(x, 3, 0); },
          [](Is s) { return Sizes{3 * s[0], 2}; }, [](X x, Is i) { return x[{i[0] / 3, i[1]}]; }),
      layout(
          "split_with_sizes", {7, kN}, [](In x) { return split_with_sizes(x, {2, 4, 1})[1]; },
          [](Is s) { return Sizes{4, s[1]}; }, [](X x, Is i) { return x[{i[0] + 2, i[1]}]; }),
  };
}

Row padding(const std::string& name, PadMode mode, int64_t (*fold)(int64_t, int64_t)) {
  Row row = layout(
      name, {3, kN}, [=](In x) { return pad(x, {{5, 0}, {1, 2}}, {.mode = mode}); },
      [](Is s) { return Sizes{8, s[1] + 3}; },
      [=](X x, Is i) { return x[{fold(i[0] - 5, 3), fold(i[1] - 1, x.shape[1])}]; });
  row.least_size = 1;
  return row;
}

Values surrounded(const Arguments& x) {
  const Sizes& shape = x[0].shape;
  return tabulate({shape[0] + 3, shape[1] + 3}, [&](Is i) {
    const bool inside = i[0] > 0 && i[0] <= shape[0] && i[1] > 0 && i[1] <= shape[1];
    if (inside) return x[0][{i[0] - 1, i[1] - 1}];
    return x.size() > 1 ? x[1].elements[0] : 0;
  });
}

Row grid(const std::string& name, GridIndexing indexing) {
  const auto reference = [=](const Arguments& x) {
    const size_t first = indexing == GridIndexing::ij ? 0 : 1;
    return tabulate({2, x[first].shape[0], x[1 - first].shape[0]},
                    [&](Is i) { return x[i[0]].elements[i[1 + (i[0] ^ first)]]; });
  };
  return {.name = name,
          .apply = [=](const Tensors& x) { return stack(meshgrid(x, {.indexing = indexing})); },
          .reference = reference,
          .shapes = {{{kN}, {3}}}};
}

Rows diagonal_rows() {
  const auto diagonal_total = [](X x, Is) {
    Real total = 0;
    for (int64_t i = 0; i < std::min(x.shape[0], x.shape[1]); ++i) total += x[{i, i}];
    return total;
  };
  Row traced = layout(
      "trace", {3, kN}, [](In x) { return trace(x); }, [](Is) { return Sizes{}; }, diagonal_total);
  traced.dtypes = kFloats;
  traced.accuracy = {.ulps = 2, .scale = 8};
  return {
      traced,
      layout(
          "tril", {3, kN}, [](In x) { return tril(x); }, same,
          [](X x, Is i) { return i[1] <= i[0] ? x[i] : 0; }),
      layout(
          "triu", {2, kN, 3}, [](In x) { return triu(x, 1); }, same,
          [](X x, Is i) { return i[2] > i[1] ? x[i] : 0; }),
      layout(
          "diagonal", {4, kN, 3}, [](In x) { return diagonal(x, 1, 2, 0); },
          [](Is s) { return Sizes{s[1], 3}; }, [](X x, Is i) { return x[{i[1] + 1, i[0], i[1]}]; }),
      layout(
          "diag of a matrix", {3, kN}, [](In x) { return diag(x, -1); },
          [](Is s) { return Sizes{std::min<int64_t>(2, s[1])}; },
          [](X x, Is i) { return x[{i[0] + 1, i[0]}]; }),
      layout(
          "diag of a vector", {kN}, [](In x) { return diag(x, -1); },
          [](Is s) { return Sizes{s[0] + 1, s[0] + 1}; },
          [](X x, Is i) { return i[0] == i[1] + 1 ? x.elements[i[1]] : 0; }),
  };
}

}  // namespace

Rows repetition_rows() {
  Rows rows = {
      {.name = "pad with zeros",
       .apply = [](const Tensors& x) { return pad(x[0], {{1, 2}}); },
       .reference = surrounded,
       .shapes = {{{3, kN}}}},
      {.name = "pad with a value",
       .apply = [](const Tensors& x) { return pad(x[0], {{1, 2}}, {.value = x[1]}); },
       .reference = surrounded,
       .shapes = {{{3, kN}, {}}}},
      padding("pad by edge", PadMode::edge, clamped),
      padding("pad by reflect", PadMode::reflect, reflected),
      padding("pad by wrap", PadMode::wrap, wrapped),
      grid("meshgrid", GridIndexing::xy),
      grid("meshgrid by ij", GridIndexing::ij),
  };
  for (const Rows& group : {reordering_rows(), diagonal_rows()}) {
    rows.insert(rows.end(), group.begin(), group.end());
  }
  return rows;
}

}  // namespace reel::table
