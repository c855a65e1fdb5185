// The type and the structure of a gradient, from those of its source.
#pragma once

#include <span>
#include <vector>

#include "reel/tree.h"

namespace reel::detail {

/// Hands out the gradients of a tree's leaves, in order.
class LeafGradients {
 public:
  explicit LeafGradients(std::vector<Tensor> values) : values_(std::move(values)) {}

  Tensor next() { return std::move(values_[used_++]); }
  /// The gradients of the leaves of `tree`, those of a tied variable once.
  std::vector<Tensor> next_distinct(TreeRef tree);

 private:
  std::vector<Tensor> values_;
  size_t used_ = 0;
};

/// Builds the gradient of a `T`. This general case is a struct or a static value.
template <class T>
struct Gradient {
  static auto of(const T& source, LeafGradients& gradients) {
    if constexpr (TreeTraits<T>::kHasVariables) {
      return gradients.next_distinct(source);
    } else {
      T result = source;
      if constexpr (Tree<T>) replace_leaves(result, gradients.next_distinct(source));
      return result;
    }
  }
};

template <class T>
auto gradient_of(const T& source, LeafGradients& gradients) {
  return Gradient<T>::of(source, gradients);
}

/// `T` with `Tensor` for `Variable`, and `std::vector<Tensor>` for a struct that holds a variable.
template <class T>
using GradientOf = decltype(gradient_of(std::declval<const T&>(), std::declval<LeafGradients&>()));

template <class T>
  requires std::same_as<T, Tensor> || std::same_as<T, Variable>
struct Gradient<T> {
  static Tensor of(const T& source, LeafGradients& gradients) {
    return source.defined() ? gradients.next() : Tensor();
  }
};

template <class T>
struct Gradient<std::vector<T>> {
  static auto of(const std::vector<T>& source, LeafGradients& gradients) {
    std::vector<GradientOf<T>> result;
    result.reserve(source.size());
    for (const T& child : source) result.push_back(gradient_of(child, gradients));
    return result;
  }
};

template <StringMap T>
struct Gradient<T> {
  static auto of(const T& source, LeafGradients& gradients) {
    using Child = GradientOf<typename T::mapped_type>;
    std::map<std::string, Child, typename T::key_compare> result(source.key_comp());
    for (const auto& [key, child] : source) result.emplace(key, gradient_of(child, gradients));
    return result;
  }
};

template <class T>
struct Gradient<std::optional<T>> {
  static std::optional<GradientOf<T>> of(const std::optional<T>& source, LeafGradients& gradients) {
    if (!source) return std::nullopt;
    return gradient_of(*source, gradients);
  }
};

/// For the containers of a fixed size. Braces evaluate their items in order.
template <class Result>
struct TupleGradient {
  template <class Source>
  static Result of(const Source& source, LeafGradients& gradients) {
    return std::apply(
        [&](const auto&... child) { return Result{gradient_of(child, gradients)...}; }, source);
  }
};

template <class T, size_t N>
struct Gradient<std::array<T, N>> : TupleGradient<std::array<GradientOf<T>, N>> {};
template <class A, class B>
struct Gradient<std::pair<A, B>> : TupleGradient<std::pair<GradientOf<A>, GradientOf<B>>> {};
template <class... Ts>
struct Gradient<std::tuple<Ts...>> : TupleGradient<std::tuple<GradientOf<Ts>...>> {};

}  // namespace reel::detail
