// Running totals. Each line is one thread's work, so results do not depend on their number.
#include <algorithm>
#include <array>
#include <type_traits>

#include "backends/cpu/eigen/kernels.h"
#include "backends/cpu/eigen/space.h"
#include "backends/cpu/threads.h"
#include "lib/core/shapes.h"

namespace reel::host {
namespace {

/// This many neighbouring lines advance together.
constexpr int64_t kColumns = 256;

/// An array as [outer, length, inner], whose lines run along the middle axis.
struct Lines {
  int64_t outer, length, inner;
};

/// `next(total, i)` gives the total at offset `i` from the one before it.
template <class Total, class T>
void scan_lines(T* output, const T* first, Lines lines, const auto& next) {
  const int64_t blocks = divide_up(lines.inner, kColumns);
  const auto scan_block = [&](int64_t start, auto width) {
    std::array<Total, kColumns> totals;
    for (int64_t j = 0; j < width; ++j) totals[j] = output[start + j] = first[start + j];
    for (int64_t i = 1; i < lines.length; ++i) {
      const int64_t row = start + (i * lines.inner);
      for (int64_t j = 0; j < width; ++j) {
        totals[j] = next(totals[j], row + j);
        output[row + j] = static_cast<T>(totals[j]);
      }
    }
  };
  const int threads = threads_for(4 * lines.outer * lines.length * lines.inner);
  parallel_for(lines.outer * blocks, threads, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % blocks * kColumns;
      const int64_t start = (task / blocks * lines.length * lines.inner) + column;
      if (lines.inner == 1) {
        // With the width a constant, the total stays in a register.
        scan_block(start, std::integral_constant<int64_t, 1>());
      } else {
        scan_block(start, std::min(kColumns, lines.inner - column));
      }
    }
  });
}

template <class Total, class T>
void scan(const KernelCall& call) {
  const Array& output = *call.outputs[0];
  const size_t axis = call.attributes.ints[0];
  const Lines lines{product(output.shape, 0, axis), output.shape[axis],
                    product(output.shape, axis + 1, output.shape.size())};
  auto* results = reinterpret_cast<T*>(output.data);
  const RowMajor<T> terms(*call.inputs.back());
  if (call.inputs.size() == 1) {
    scan_lines<Total>(results, terms.data(), lines,
                      [b = terms.data()](Total total, int64_t i) { return total + b[i]; });
    return;
  }
  const RowMajor<T> factors(*call.inputs[0]);
  scan_lines<Total>(results, terms.data(), lines,
                    [a = factors.data(), b = terms.data()](Total total, int64_t i) {
                      return (a[i] * total) + b[i];
                    });
}

}  // namespace

void run_scan(const KernelCall& call) {
  switch (call.outputs[0]->dtype) {
    case float32: return scan<double, float>(call);
    case float64: return scan<long double, double>(call);
    // Signed integers wrap as the unsigned ones with their bits do.
    default: return scan<uint64_t, uint64_t>(call);
  }
}

}  // namespace reel::host
