// Reductions, one axis at a time. How the work is cut depends on shapes and strides alone, so a
// result has the same bits on any number of threads.
#include <algorithm>
#include <cstdlib>

#include "backends/cpu/eigen/kernels.h"
#include "backends/cpu/eigen/space.h"
#include "backends/cpu/threads.h"
#include "lib/core/allocator.h"
#include "lib/core/elements.h"
#include "lib/ops/primitives.h"

namespace reel::host {
namespace {

// Where there are fewer tiles than this, long runs are cut into parts to keep threads busy.
constexpr int64_t kEnoughTasks = 64;
constexpr int64_t kShortestPart = 64;

/// One reduction along a single loop.
struct Pass {
  Pass(const Array& input, const Ints& axes) {
    Space<1> reduced;
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      const Extent<1> extent{input.shape[axis], {input.strides[axis]}};
      (std::ranges::count(axes, axis) > 0 ? reduced : kept).nest(extent);
    }
    along = reduced.take_innermost();
    across = kept.take_innermost();
  }

  int64_t results() const { return kept.count() * across.size; }

  Space<1> kept;
  Extent<1> across;  ///< The innermost kept loop, which is not in `kept`.
  Extent<1> along;
};

/// Writes `parts` contiguous sets of results, each from its own share of the reduced loop.
void reduce_parts(ReductionLoop loop, const Pass& pass, const Array& input, std::byte* output,
                  int64_t result_size, int64_t width, int64_t parts) {
  const int64_t size = size_of(input.dtype);
  const int64_t results = pass.results();
  const int64_t length = pass.along.size;
  Space<2> space;
  int64_t output_stride = results;
  for (const Extent<1>& extent : pass.kept) {
    output_stride /= extent.size;
    space.push_back({extent.size, {extent.strides[0], output_stride}});
  }
  space.push_back({pass.across.size, {pass.across.strides[0], 1}});
  Tiling<2> tiling(std::move(space));
  tiling.cut(1, width);
  const int64_t tiles = tiling.count();

  parallel_for(parts * tiles, threads_for(results * length), [&](int64_t begin, int64_t end) {
    for (int64_t part = begin / tiles; part * tiles < end; ++part) {
      const int64_t first = length * part / parts;
      const int64_t count = (length * (part + 1) / parts) - first;
      const std::byte* from = input.data + (first * pass.along.strides[0] * size);
      std::byte* to = output + (part * results * result_size);
      const auto reduce_tile = [&](const Tile<2>& tile) {
        loop(to + (tile.offsets[1] * result_size), from + (tile.offsets[0] * size),
             {count, pass.along.strides[0]}, {tile.columns, pass.across.strides[0]});
      };
      tiling.for_each(std::max<int64_t>(begin - (part * tiles), 0),
                      std::min(end - (part * tiles), tiles), reduce_tile);
    }
  });
}

/// How many results one call of a loop gives.
int64_t tile_width(const Pass& pass) {
  if (pass.along.strides[0] != 1) return kReductionColumns;
  return std::clamp<int64_t>(kWorkPerThread / pass.along.size, 1, kReductionColumns);
}

/// Reduces `axes`, which form a single loop.
void reduce_once(ReductionLoop loop, const Array& input, const Ints& axes, const Array& output) {
  const Pass pass(input, axes);
  const int64_t size = size_of(input.dtype);
  const int64_t width = tile_width(pass);
  const int64_t tiles = pass.kept.count() * divide_up(pass.across.size, width);
  const int64_t parts = std::min({kEnoughTasks / tiles, input.numel / kWorkPerThread / tiles,
                                  pass.along.size / kShortestPart});
  if (parts < 2) {
    reduce_parts(loop, pass, input, output.data, size, width, 1);
    return;
  }
  const Block partial(parts * output.numel * size);
  reduce_parts(loop, pass, input, partial.data(), size, width, parts);
  for (int64_t first = 0; first < output.numel; first += kReductionColumns) {
    loop(output.data + (first * size), partial.data() + (first * size), {parts, output.numel},
         {std::min(kReductionColumns, output.numel - first), 1});
  }
}

/// Removes from `axes`, and returns, the longest run of them that forms a single loop.
Ints take_longest_run(const Array& input, Ints& axes) {
  Ints longest;
  Ints run;
  int64_t longest_size = 0;
  Space<1> space;
  for (const int64_t axis : axes) {
    const size_t loops_before = space.size();
    space.nest({input.shape[axis], {input.strides[axis]}});
    if (loops_before > 0 && space.size() > loops_before) run.clear();
    run.push_back(axis);
    const int64_t size = space.empty() ? 1 : space.back().size;
    if (size >= longest_size) {
      longest = run;
      longest_size = size;
    }
  }
  for (const int64_t axis : longest) axes.erase(std::ranges::find(axes, axis));
  return longest;
}

/// Does all in one call of the loop, if a small contiguous array loses its first or its last axes.
bool reduce_at_once(ReductionLoop loop, const Array& input, const Ints& axes, const Array& output) {
  if (!input.contiguous || input.numel >= 2 * kWorkPerThread || axes.empty()) return false;
  if (output.numel > kReductionColumns) return false;
  const int64_t length = input.numel / output.numel;
  if (axes.front() + std::ssize(axes) == input.rank()) {
    loop(output.data, input.data, {length, 1}, {output.numel, length});
    return true;
  }
  if (axes.back() + 1 != std::ssize(axes)) return false;
  loop(output.data, input.data, {length, output.numel}, {output.numel, 1});
  return true;
}

void reduce(const Primitive& primitive, const Array& input, Ints axes, const Array& output) {
  const ReductionLoop loop = loops().reduction[primitive.index][input.dtype];
  if (reduce_at_once(loop, input, axes, output)) return;
  Tensor partial;
  const Array* source = &input;
  while (true) {
    const Ints run = take_longest_run(*source, axes);
    if (axes.empty()) return reduce_once(loop, *source, run, output);
    TensorSpec spec(source->shape, source->dtype);
    for (const int64_t axis : run) spec.shape[axis] = 1;
    Tensor next = allocate(spec);
    reduce_once(loop, *source, run, next.impl());
    partial = std::move(next);
    source = &partial.impl();
  }
}

}  // namespace

void run_reduction(const KernelCall& call) {
  const Array& input = *call.inputs[0];
  const Array& output = *call.outputs[0];
  if (input.numel == 0) {
    with_element_type(output.dtype, [&]<class T> {
      const T identity = convert<T>(call.primitive.is(kProd) ? 1 : 0);
      std::fill_n(reinterpret_cast<T*>(output.data), output.numel, identity);
    });
  } else if (is_half(input.dtype)) {
    const Tensor wide = allocate(TensorSpec(output.shape, float32));
    reduce(call.primitive, converted(input, float32).impl(), call.attributes.ints, wide.impl());
    convert_array(output, wide.impl());
  } else {
    reduce(call.primitive, input, call.attributes.ints, output);
  }
}

void run_search(const KernelCall& call) {
  const Tensor wide =
      is_half(call.inputs[0]->dtype) ? converted(*call.inputs[0], float32) : Tensor();
  const Array& input = wide.defined() ? wide.impl() : *call.inputs[0];
  const Array& output = *call.outputs[0];
  const ReductionLoop loop = loops().reduction[call.primitive.index][input.dtype];
  if (reduce_at_once(loop, input, call.attributes.ints, output)) return;
  const Pass pass(input, call.attributes.ints);
  reduce_parts(loop, pass, input, output.data, sizeof(int64_t), tile_width(pass), 1);
}

}  // namespace reel::host
