#include "tests/fuzz/targets.h"

#include <stdexcept>

#include "reel/error.h"

namespace reel::fuzz {

bool Target::accepts(std::string_view bytes) const {
  try {
    parse(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Target> targets() {
  std::vector<Target> all = file_targets();
  for (Target& target : text_targets()) all.push_back(std::move(target));
  all.push_back(http_target());
  return all;
}

void promise(bool is_kept, const char* what) {
  if (!is_kept) throw std::logic_error(what);
}

}  // namespace reel::fuzz
