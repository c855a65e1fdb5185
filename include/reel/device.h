#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace reel {

/// Where a tensor's elements live and its operations run.
struct Device {
  enum class Kind : uint8_t { cpu };

  Kind kind = Kind::cpu;
  uint8_t index = 0;

  friend bool operator==(Device, Device) = default;
};

constexpr Device cpu() { return {}; }

std::string to_string(Device device);
std::ostream& operator<<(std::ostream& out, Device device);

}  // namespace reel
