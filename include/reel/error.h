#pragma once

#include <stdexcept>

namespace reel {

/// What every failure in reel throws. The message starts with the operation that failed.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace reel
