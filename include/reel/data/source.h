// What a dataset is below its type: a chain of stages over flat lists of tensors.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "reel/random.h"

namespace reel::detail {

/// The leaves of one element of a dataset, or of one batch.
using Record = std::vector<Tensor>;

/// One walk through a source. All that changes while a dataset is read lives here.
class Pass {
 public:
  virtual ~Pass() = default;

  virtual std::optional<Record> next() = 0;
  /// Up to `count` elements, stacked along a new first axis; nothing if none is left.
  virtual std::optional<Record> next_batch(int64_t count);
};

/// An immutable stage, which any number of passes may read at once.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::unique_ptr<Pass> start() const = 0;
  /// A pass in an order drawn from `generator`. Unless a source can do better, it reads all first.
  virtual std::unique_ptr<Pass> start_shuffled(const random::Generator& generator) const;
  virtual int64_t size() const = 0;
};

using SourcePointer = std::shared_ptr<const Source>;

SourcePointer rows_source(Record tensors);
SourcePointer shuffled_source(SourcePointer source, std::optional<random::Generator> generator);
SourcePointer batched_source(SourcePointer source, int64_t size, bool drop_last);

}  // namespace reel::detail
