// A draw is Philox on (key, counter, position), then ordinary operations, so it is traced, fused
// and batched like any other formula.
#pragma once

#include <string_view>

#include "reel/random.h"

namespace reel::random {

/// One step of a generator, which gives each element as many random words as it needs.
class Draw {
 public:
  Draw(const Shape& shape, const DrawOptions& options);

  /// 64 bits for each element, independent for each `lane` below 256.
  Tensor bits(uint64_t lane = 0) const;

 private:
  Tensor key_, number_, positions_;
};

/// The `count` highest of `bits` as a fraction in [0, 1).
Tensor fraction(const Tensor& bits, int count, DType dtype);

/// The same half a step higher, so above 0.
Tensor positive_fraction(const Tensor& bits, int count, DType dtype);

/// A standard normal draw from two uniform ones, by the Box-Muller transform. `area` is above 0.
Tensor box_muller(const Tensor& area, const Tensor& turn);

void require_floating(std::string_view operation, const Shape& shape, DType dtype);

}  // namespace reel::random
