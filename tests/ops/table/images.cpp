#include <algorithm>
#include <cmath>

#include "reel/reel.h"
#include "tests/ops/table/row.h"

namespace reel::table {
namespace {

using In = const Tensors&;
using Shapes = std::vector<std::vector<Sizes>>;

Values convolved(const ConvOptions& options, const Arguments& arguments) {
  const Values &x = arguments[0], &weight = arguments[1];
  const detail::Pair stride = options.stride, padding = options.padding,
                     dilation = options.dilation;
  const Sizes& filter = weight.shape;
  const Sizes shape = {
      x.shape[0],
      ((x.shape[1] + (2 * padding.height) - (dilation.height * (filter[2] - 1)) - 1) /
       stride.height) +
          1,
      ((x.shape[2] + (2 * padding.width) - (dilation.width * (filter[3] - 1)) - 1) / stride.width) +
          1,
      filter[0]};
  return tabulate(shape, [&](const Index& at) {
    Real total = arguments.size() > 2 ? arguments[2][{at[3]}] : 0;
    for_each_index({filter[1], filter[2], filter[3]}, [&](const Index& k) {
      const int64_t row = (at[1] * stride.height) + (k[1] * dilation.height) - padding.height;
      const int64_t column = (at[2] * stride.width) + (k[2] * dilation.width) - padding.width;
      if (row < 0 || row >= x.shape[1] || column < 0 || column >= x.shape[2]) return;
      const int64_t channel = (at[3] / (filter[0] / options.groups) * filter[1]) + k[0];
      total += x[{at[0], row, column, channel}] * weight[{at[3], k[0], k[1], k[2]}];
    });
    return total;
  });
}

/// A row whose result is a sum of rounded terms.
Row summed(const std::string& name, std::function<Tensor(In)> apply, Shapes shapes,
           int64_t least_size = 0) {
  return {.name = name,
          .apply = std::move(apply),
          .shapes = std::move(shapes),
          .dtypes = kFloats,
          .accuracy = {.ulps = 8, .scale = 32},
          .edges = Edges::none,
          .least_size = least_size};
}

Row convolution(const std::string& name, const ConvOptions& options, Shapes shapes,
                int64_t least_size = 0) {
  Row row = summed(
      name, [=](In x) { return conv2d(x[0], x[1], x.size() > 2 ? x[2] : Tensor(), options); },
      std::move(shapes), least_size);
  row.reference = std::bind_front(convolved, options);
  return row;
}

Rows convolutions() {
  return {
      convolution("conv2d", {.padding = 1},
                  {{{kN, 3, 2, 2}, {3, 2, 3, 2}, {3}},
                   {{1, 2, 2, kN}, {2, kN, 1, 2}, {2}},
                   {{1, 2, 3, 1}, {kN, 1, 2, 2}, {kN}}}),
      convolution("conv2d with options",
                  {.stride = {2, 3}, .padding = {1, 2}, .dilation = {2, 1}, .groups = 2},
                  {{{2, kN, 3, 4}, {2, 2, 2, 2}}}, 1),
      summed(
          "conv1d",
          [](In x) { return conv1d(x[0], x[1], x[2], {.stride = 2, .padding = 2, .dilation = 2}); },
          {{{2, kN, 2}, {3, 2, 2}, {3}}, {{kN, 2}, {3, 2, 2}, {3}}}),
      summed("conv_transpose2d",
             [](In x) {
               return conv_transpose2d(x[0], x[1], x[2],
                                       {.stride = {2, 1},
                                        .padding = {1, 0},
                                        .dilation = {1, 2},
                                        .groups = 2,
                                        .output_padding = 1});
             },
             {{{kN, 2, 1, 2}, {2, 2, 3, 2}, {4}}}),
      summed(
          "conv_transpose1d", [](In x) { return conv_transpose1d(x[0], x[1], {.stride = 3}); },
          {{{2, kN, 3}, {3, 2, 2}}}, 1),
  };
}

/// A row that only selects elements.
Row selected(const std::string& name, std::function<Tensor(In)> apply, Shapes shapes,
             int64_t least_size = 0) {
  return {.name = name,
          .apply = std::move(apply),
          .shapes = std::move(shapes),
          .least_size = least_size};
}

Values pooled_by_two(const Arguments& x) {
  const Sizes& from = x[0].shape;
  return tabulate({from[0], from[1] / 2, from[2] / 2, from[3]}, [&](const Index& at) {
    Real largest = -INFINITY;
    for_each_index({2, 2}, [&](const Index& k) {
      const Real element = x[0][{at[0], (2 * at[1]) + k[0], (2 * at[2]) + k[1], at[3]}];
      if (element > largest || std::isnan(element)) largest = element;
    });
    return largest;
  });
}

Rows pools() {
  Row tiled = selected("max_pool2d", [](In x) { return max_pool2d(x[0], 2); },
                       {{{2, 4, 2, kN}}, {{kN, 3, 5, 2}}});
  tiled.reference = pooled_by_two;
  return {
      tiled,
      selected(
          "max_pool2d with options",
          [](In x) {
            return max_pool2d(x[0], {3, 2},
                              {.stride = 2, .padding = 1, .dilation = {1, 2}, .ceil_mode = true});
          },
          {{{2, kN, 4, 2}}}, 1),
      selected("max_pool1d", [](In x) { return max_pool1d(x[0], 3, {.stride = 1}); },
               {{{2, 5, kN}}, {{4, kN}}}),
      summed("avg_pool2d", [](In x) { return avg_pool2d(x[0], {2, 3}); }, {{{2, 4, 4, kN}}}),
      summed(
          "avg_pool2d with options",
          [](In x) { return avg_pool2d(x[0], 3, {.stride = 2, .padding = 1, .ceil_mode = true}); },
          {{{2, kN, 4, 2}}}, 1),
      summed(
          "avg_pool1d",
          [](In x) {
            return avg_pool1d(x[0], 3, {.stride = 2, .padding = 1, .count_include_pad = false});
          },
          {{{2, kN, 2}}}, 1),
  };
}

Rows resamplings() {
  return {
      selected(
          "resize", [](In x) { return resize(x[0], {5, 2}); }, {{{2, kN, 3, 2}}}, 1),
      summed(
          "resize bilinear",
          [](In x) { return resize(x[0], {5, 2}, {.mode = ResizeMode::bilinear}); },
          {{{2, kN, 3, 2}}}, 1),
      summed(
          "resize with aligned corners",
          [](In x) {
            return resize(x[0], {5, 2}, {.mode = ResizeMode::bilinear, .align_corners = true});
          },
          {{{2, kN, 3, 2}}}, 1),
  };
}

Rows attentions() {
  Row chosen = summed(
      "attention with a bool mask",
      [](In x) { return scaled_dot_product_attention(x[0], x[1], x[2], {.attn_mask = x[3]}); },
      {{{2, 3, 2}, {2, kN, 2}, {2, kN, 3}, {3, kN}}});
  chosen.domains = {{}, {}, {}, {.low = 0, .high = 1, .dtype = bool_}};
  return {
      summed(
          "causal attention",
          [](In x) { return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true}); },
          {{{2, kN, 3}, {2, kN, 3}, {2, kN, 2}}, {{2, 2, kN, 2}, {3, 2}, {3, 2}}}),
      summed("attention with an added mask",
             [](In x) {
               return scaled_dot_product_attention(x[0], x[1], x[2],
                                                   {.attn_mask = x[3], .scale = 0.25});
             },
             {{{2, 3, 2}, {2, kN, 2}, {2, kN, 3}, {3, kN}}}),
      chosen,
  };
}

}  // namespace

Rows image_rows() {
  Rows rows;
  for (const Rows& family : {convolutions(), pools(), resamplings(), attentions()}) {
    rows.insert(rows.end(), family.begin(), family.end());
  }
  return rows;
}

}  // namespace reel::table
