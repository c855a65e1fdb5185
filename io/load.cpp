// Tells the formats apart.
#include "io/idx.h"
#include "io/input_file.h"
#include "reel/io.h"

namespace reel::io {

Tensor load_tensor(const std::string& path) {
  InputFile file("io::load_tensor", path);
  if (file.peek(1).empty()) file.refuse("is empty");
  if (is_idx(file)) return read_idx(file);
  file.refuse("is in no known format: expected IDX, plain or gzipped");
}

}  // namespace reel::io
