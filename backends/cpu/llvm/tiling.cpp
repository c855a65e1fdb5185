#include "backends/cpu/llvm/tiling.h"

#include <algorithm>
#include <cstdlib>

namespace reel::host {
namespace {

/// The packed panels of a block stay in the second-level cache, and on the stack.
constexpr int64_t kBlockBytes = int64_t{256} << 10;
constexpr int64_t kFirstCacheBytes = int64_t{32} << 10;
/// The greatest depth at which a panel can be packed.
constexpr int64_t kMostPackedDepth = 1024;
/// x86-64 has registers for no more row pointers.
constexpr int kMostRows = 8;
/// Stands in for a size that is known only at run time.
constexpr int64_t kTypicalSize = 960;

int64_t typical(Dim size) { return size.is_symbolic() ? kTypicalSize : int64_t{size}; }

template <class T>
T divide_up(T count, int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

/// The cycles for one step of depth over the whole product, with two ports for multiplying and two
/// for loading, and four cycles between dependent results.
double step_cycles(int64_t height, int64_t columns, int rows, int vectors, int lanes) {
  const double tile =
      std::max({rows * vectors / 2.0, (rows + vectors) * 0.6, 4.4}) + (0.02 * (rows + vectors));
  return tile * static_cast<double>(divide_up(height, rows) * divide_up(columns, vectors * lanes));
}

}  // namespace

Tiling::Tiling(const Contraction& product, Dim all_columns, const Machine& machine, int threads)
    : lanes(machine.vector_bytes / static_cast<int>(std::max<int64_t>(size_of(product.dtype), 4))) {
  const int64_t height = typical(product.height), width = typical(all_columns);
  double best = 0;
  for (int across = 1; across <= 4; ++across) {
    // A register for each of the right operand's vectors, one for the left's element, and one for
    // the product if it cannot be fused.
    const int room = machine.vector_registers - across - (machine.has_fma ? 1 : 2);
    for (int down = 1; down <= std::min(room / across, kMostRows); ++down) {
      const double cycles = step_cycles(height, width, down, across, lanes);
      if (rows != 0 && cycles >= best) continue;
      best = cycles;
      rows = down;
      vectors = across;
    }
  }
  columns = vectors * lanes;
  row_tiles = divide_up(product.height, rows);
  panels = divide_up(all_columns, columns);

  const int64_t element = size_of(product.dtype), depth = typical(product.depth);
  const bool is_in_order = product.right.outer_stride == 1 && width % columns == 0;
  const bool stays_close =
      std::abs(typical(product.right.depth_stride)) * depth * element <= kFirstCacheBytes;
  packs_right = !product.depth.is_symbolic() && depth <= kMostPackedDepth &&
                (!is_in_order || (!stays_close && height > 2 * rows));
  packed_depth = divide_up(depth, lanes) * lanes;
  most_panels = std::max<int64_t>(1, kBlockBytes / (packed_depth * columns * element));
  panel_blocks = divide_up(panels, most_panels);

  // Threads share the larger operand's own axis, so that neither reads all of that operand.
  const int64_t parts = divide_up<int64_t>(threads, typical(product.batch.numel()));
  if (!panels.is_symbolic() && width > height && panels >= 2 * parts) {
    panel_blocks = std::min(divide_up(panel_blocks, parts) * parts, panels);
  } else if (typical(panel_blocks) % parts != 0) {
    row_blocks = std::min(parts, typical(row_tiles));
  }
  if (!panels.is_symbolic()) most_panels = divide_up(int64_t{panels}, panel_blocks);
  packs_left = packs_right && product.left.depth_stride != 1 && most_panels >= 3 &&
               std::abs(typical(product.left.depth_stride)) * depth * element > kFirstCacheBytes;
}

bool generates_contraction(const Contraction& contraction, Dim /*columns*/) {
  if (contraction.depth.is_symbolic()) return contraction.right.outer_stride == 1;
  return contraction.depth <= kMostPackedDepth;
}

}  // namespace reel::host
