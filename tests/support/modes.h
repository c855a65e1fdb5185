#pragma once

#include "reel/function.h"
#include "tests/support/testing.h"

namespace reel {

/// Requires `f(arguments...)` to be close to `expected`, eagerly and traced.
template <class F, class... Arguments>
void require_both_ways(const Tensor& expected, const F& f, const Arguments&... arguments) {
  for (const bool traced : {false, true}) {
    CAPTURE(traced);
    require_close(traced ? function(f)(arguments...) : f(arguments...), expected);
  }
}

}  // namespace reel
