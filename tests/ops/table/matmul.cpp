#include "reel/reel.h"
#include "tests/ops/table/row.h"

namespace reel::table {
namespace {

Values multiplied(const Arguments& x) {
  Values a = x[0];
  Values b = x[1];
  if (a.shape.size() == 1) a.shape.insert(a.shape.begin(), 1);
  if (b.shape.size() == 1) b.shape.push_back(1);
  Sizes shape =
      broadcast_sizes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.insert(shape.end(), {a.shape.end()[-2], b.shape.back()});
  Values result = tabulate(shape, [&](const Index& index) {
    Index left = index;
    Index right = index;
    Real total = 0;
    for (int64_t k = 0; k < a.shape.back(); ++k) {
      left.back() = right.end()[-2] = k;
      total = is_floating(a.dtype)
                  ? total + (a[left] * b[right])
                  : static_cast<Real>(bits(total) + (bits(a[left]) * bits(b[right])));
    }
    return total;
  });
  if (x[0].shape.size() == 1) result.shape.erase(result.shape.end() - 2);
  if (x[1].shape.size() == 1) result.shape.pop_back();
  return result;
}

Row product(const std::string& name, std::vector<std::vector<Sizes>> shapes) {
  return {.name = name,
          .apply = [](const Tensors& x) { return matmul(x[0], x[1]); },
          .reference = multiplied,
          .shapes = std::move(shapes),
          .dtypes = kNumbers,
          .accuracy = {.ulps = 8, .scale = 32}};
}

}  // namespace

Rows matmul_rows() {
  return {
      product("matmul",
              {{{3, 5}, {5, kN}}, {{kN, 5}, {5, 3}}, {{3, kN}, {kN, 5}}, {{kN, 1}, {1, kN}}}),
      product("matmul of vectors",
              {{{kN}, {kN}}, {{9}, {9, kN}}, {{kN, 9}, {9}}, {{kN}, {2, kN, 3}}}),
      product("matmul of batches", {{{2, 3, 4}, {2, 4, kN}},
                                    {{kN, 2, 3}, {3, 4}},
                                    {{kN, 1, 3}, {3, 4}},
                                    {{2, 3}, {kN, 3, 2}},
                                    {{2, 1, 3, kN}, {3, kN, 2}}}),
  };
}

}  // namespace reel::table
