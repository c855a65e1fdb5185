#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "reel/data/source.h"

namespace reel::data {

struct ShuffleOptions {
  /// In place of the default generator of the thread that begins a pass.
  std::optional<random::Generator> generator{};
};

struct BatchOptions {
  bool drop_last = false;  ///< Leave out a last batch that is not full.
};

/// An immutable sequence of `Element`s, which are trees of tensors. Each `begin()` starts a pass.
template <class Element>
class Dataset {
 public:
  class Iterator;

  /// For reel's own use. `structure` is an element whose leaves are to be replaced.
  Dataset(detail::SourcePointer source, Element structure)
      : source_(std::move(source)), structure_(std::move(structure)) {}

  /// The same elements in a new order on each pass, which `random::seed` repeats.
  Dataset shuffle(const ShuffleOptions& options = {}) const {
    return {detail::shuffled_source(source_, options.generator), structure_};
  }

  /// Each `size` elements stacked along a new first axis.
  Dataset batch(int64_t size, const BatchOptions& options = {}) const {
    return {detail::batched_source(source_, size, options.drop_last), structure_};
  }

  /// The number of elements in a pass.
  int64_t size() const { return source_->size(); }

  Iterator begin() const { return Iterator(source_->start(), structure_); }
  std::default_sentinel_t end() const { return {}; }

 private:
  detail::SourcePointer source_;
  Element structure_;
};

/// Owns its pass, and may outlive its dataset.
template <class Element>
class Dataset<Element>::Iterator {
 public:
  using value_type = Element;
  using difference_type = std::ptrdiff_t;

  Iterator(std::unique_ptr<detail::Pass> pass, Element structure)
      : pass_(std::move(pass)), element_(std::move(structure)) {
    ++*this;
  }

  const Element& operator*() const { return element_; }
  bool operator==(std::default_sentinel_t /*end*/) const { return pass_ == nullptr; }
  void operator++(int) { ++*this; }

  Iterator& operator++() {
    if (const std::optional<detail::Record> record = pass_->next()) {
      detail::replace_leaves(element_, *record);
    } else {
      pass_.reset();
    }
    return *this;
  }

 private:
  std::unique_ptr<detail::Pass> pass_;
  Element element_;
};

/// The rows of tensors, or of trees of tensors, whose first axes have one size. The elements are
/// tuples if there are several arguments.
template <detail::Tree T>
Dataset<T> from_tensors(const T& tensors) {
  static_assert(!detail::TreeTraits<T>::kHasVariables, "reel: pass a variable's value()");
  return {detail::rows_source(leaves(tensors)), tensors};
}

template <detail::Tree First, detail::Tree Second, detail::Tree... Rest>
auto from_tensors(const First& first, const Second& second, const Rest&... rest) {
  return from_tensors(std::tuple<First, Second, Rest...>(first, second, rest...));
}

}  // namespace reel::data
