// Counter-based random numbers. A draw depends only on its generator's key and counter, and
// advances the counter by one whatever its size, so traced code draws what eager code does.
#pragma once

#include <cstdint>
#include <optional>

#include "reel/tree.h"

namespace reel::random {

/// A stream of draws. Copies share the state; give each thread a generator of its own.
struct Generator {
  explicit Generator(uint64_t seed);

  /// Starts the stream of `Generator(seed)` again.
  void seed(uint64_t seed) const;

  Variable key, counter;
  REEL_FIELDS(key, counter)
};

/// The calling thread's generator, which a traced function looks up at each call. Each thread has
/// its own stream, and until `seed` is called each run of the program does.
const Generator& default_generator();

/// Seeds the calling thread's generator. Threads that have yet to draw derive their streams from
/// this seed, in the order in which they first draw.
void seed(uint64_t seed);

struct DrawOptions {
  std::optional<Generator> generator{};  ///< In place of `default_generator()`.
};

/// Uniform in [0, 1), for a floating dtype.
Tensor uniform(const Shape& shape, DType dtype = float32, const DrawOptions& options = {});

/// Normal with mean 0 and variance 1, for a floating dtype.
Tensor normal(const Shape& shape, DType dtype = float32, const DrawOptions& options = {});

/// Uniform integers in [low, high). The bounds broadcast to `shape` and give the default dtype,
/// which is int32 for C++ numbers. An empty range throws, as does one that the dtype cannot hold.
Tensor randint(const Tensor& low, const Tensor& high, const Shape& shape,
               std::optional<DType> dtype = {}, const DrawOptions& options = {});

}  // namespace reel::random
