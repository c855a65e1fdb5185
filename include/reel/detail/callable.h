// What `function` and the transforms need to know of the callables that they wrap.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace reel::detail {

template <class... Ts>
struct TypeList {};

/// Stands for the parameters of a generic or overloaded callable, where the arguments decide.
struct AnyParameters {};

template <class R, class... Args>
TypeList<Args...> parameters_of(R (*)(Args...));
template <class R, class C, class... Args>
TypeList<Args...> parameters_of(R (C::*)(Args...));
template <class R, class C, class... Args>
TypeList<Args...> parameters_of(R (C::*)(Args...) const);

template <class F>
auto find_parameters() {
  if constexpr (requires { parameters_of(&F::operator()); }) {
    return decltype(parameters_of(&F::operator())){};
  } else if constexpr (requires(F f) { parameters_of(f); }) {
    return decltype(parameters_of(std::declval<F>())){};
  } else {
    return AnyParameters{};
  }
}

template <class F>
using ParametersOf = decltype(find_parameters<F>());

/// Gives `Derived`, which has a member template `call`, an `operator()` with these parameters.
template <class Derived, class Parameters>
struct CallOperator {
  template <class... Args>
  auto operator()(Args&&... args) const {
    return static_cast<const Derived&>(*this).call(std::forward<Args>(args)...);
  }
};

template <class Derived, class... Args>
struct CallOperator<Derived, TypeList<Args...>> {
  auto operator()(Args... args) const {  // NOLINT(performance-unnecessary-value-param)
    return static_cast<const Derived&>(*this).call(std::forward<Args>(args)...);
  }
};

/// A callable by reference, which must outlive this.
template <class Signature>
class FunctionRef;

template <class R, class... Args>
class FunctionRef<R(Args...)> {
 public:
  template <class F>
    requires(!std::is_same_v<F, FunctionRef>)
  FunctionRef(const F& callable)
      : callable_(std::addressof(callable)), call_([](const void* f, Args... args) -> R {
          return (*static_cast<const F*>(f))(std::forward<Args>(args)...);
        }) {}

  R operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  R (*call_)(const void*, Args...);
};

}  // namespace reel::detail
