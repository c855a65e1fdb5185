#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "reel/ops/creation.h"
#include "reel/random.h"

namespace reel::detail {

/// The numbers below `count` in a uniformly random order: Fisher and Yates's shuffle, from one
/// draw.
inline std::vector<int64_t> random_order(int64_t count, const random::Generator& generator) {
  const std::vector<int64_t> partners =
      random::randint(arange(count, int64), count, {count}, int64, {.generator = generator})
          .to_vector<int64_t>();
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 0; i < count; ++i) std::swap(order[i], order[partners[i]]);
  return order;
}

}  // namespace reel::detail
