#pragma once

#include <memory>

namespace reel {

/// The process's one `T`, made on first use and never destroyed. Users' globals and detached
/// threads may hold tensors and functions while the program exits, in any order.
template <class T>
T& immortal() {
  static T* const instance = std::make_unique<T>().release();
  return *instance;
}

}  // namespace reel
