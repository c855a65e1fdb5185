#pragma once

#include <type_traits>

#include "backends/cpu/eigen/loops/map.h"

namespace reel::host::REEL_LEVEL {

inline constexpr int64_t kCostly = 8;

/// `T`, once for each of a pack.
template <class T, class>
using Repeat = T;

/// Enters formulas into one level's table. A formula's inputs and result all have one type, except
/// that it may return a bool.
class Table {
 public:
  explicit Table(Loops& loops) : loops_(loops) {}

  template <class Formula>
  void arrays(const Primitive& primitive, Formula /*formula*/) {
    Floats::for_each([&]<class T> { set<T>(primitive, {Map<ByArrays, Formula, T, T, T>::loop}); });
  }

  template <class List, class Formula>
  void elements(const Primitive& primitive, Formula /*formula*/, int64_t cost = 1) {
    List::for_each([&]<class T> {
      set<T>(primitive, {loop_of<ByElements, Formula, Stored<T>, Stored<T>>(), cost});
    });
  }

  template <class Formula>
  void vectors(const Primitive& primitive, Formula /*formula*/) {
    Floats::for_each([&]<class T> {
      set<T>(primitive, {loop_of<ByVectors, Formula, T, Vector<T>>(), kCostly});
    });
  }

  template <class T>
  void set(const Primitive& primitive, Elementwise kernel) {
    loops_.elementwise[primitive.index][dtype_of<T>] = kernel;
  }

 private:
  /// Takes as many inputs as `Formula` takes `Argument`s.
  template <class Method, class Formula, class T, class Argument, class... Inputs>
  static ElementwiseLoop loop_of() {
    if constexpr (std::is_invocable_v<Formula, Argument, Repeat<Argument, Inputs>...>) {
      using Result = std::invoke_result_t<Formula, Argument, Repeat<Argument, Inputs>...>;
      using Output = std::conditional_t<std::is_same_v<Result, bool>, uint8_t, T>;
      return Map<Method, Formula, Output, T, Inputs...>::loop;
    } else {
      static_assert(sizeof...(Inputs) < 2, "a formula takes one to three inputs");
      return loop_of<Method, Formula, T, Argument, Inputs..., T>();
    }
  }

  Loops& loops_;
};

}  // namespace reel::host::REEL_LEVEL
