// For rules that must hold both eagerly and in a traced function.
#pragma once

#include <functional>
#include <vector>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {

/// Runs the rest of the test case once in each mode.
#define EACH_MODE() Mode(GENERATE(false, true))

class Mode {
 public:
  explicit Mode(bool traced) : traced_(traced) {}

  /// `f(arguments...)`, where the arguments are run-time inputs of the trace.
  template <class... Arguments>
  Tensor operator()(const auto& f, const Arguments&... arguments) const {
    return call(
        [&](const std::vector<Tensor>& x) {
          return [&]<size_t... kAt>(std::index_sequence<kAt...>) {
            return f(x[kAt]...);
          }(std::index_sequence_for<Arguments...>());
        },
        {arguments...});
  }

 private:
  Tensor call(const std::function<Tensor(const std::vector<Tensor>&)>& body,
              const std::vector<Tensor>& arguments) const {
    UNSCOPED_INFO((traced_ ? "traced" : "eager"));
    return traced_ ? function(body)(arguments) : body(arguments);
  }

  bool traced_;
};

}  // namespace reel
