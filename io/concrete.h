#pragma once

#include <string_view>

#include "lib/core/storage.h"

namespace reel {

/// The tensor that holds the elements of `x`. Throws on behalf of `operation` if there is none.
inline const Tensor& concrete_tensor(const Tensor& x, std::string_view operation) {
  const Tensor* holder = &x;
  while (!is_concrete(*holder)) holder = &stand_in(*holder).elements(operation);
  return *holder;
}

}  // namespace reel
