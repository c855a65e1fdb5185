// Each parser that reel wrote, as a function of any bytes. `./dev fuzz` gives them to libFuzzer.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reel::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string name;
  /// Throws an `Error` if the parser refuses the bytes. Any other exception is a fault.
  void (*parse)(std::string_view bytes);
  /// Inputs that it accepts.
  Seeds (*seeds)();

  bool accepts(std::string_view bytes) const;
};

std::vector<Target> file_targets();
std::vector<Target> text_targets();
Target http_target();
std::vector<Target> targets();

/// For what a parser promises of all that it accepts.
void promise(bool is_kept, const char* what);

}  // namespace reel::fuzz
