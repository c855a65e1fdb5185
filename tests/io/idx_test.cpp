#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "reel/io.h"
#include "reel/ops/creation.h"
#include "tests/support/testing.h"

using namespace reel;
using namespace std::string_literals;

namespace {

/// A file that exists while this does.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path.c_str()); }

  const std::string path =
      std::filesystem::temp_directory_path() / ("reel-idx-" + std::to_string(getpid()));
};

std::string gzipped(const std::string& bytes) {
  const TemporaryFile file("");
  gzFile out = gzopen(file.path.c_str(), "wb");
  gzwrite(out, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(out);
  std::ifstream in(file.path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

Tensor load(const std::string& bytes) { return io::load_tensor(TemporaryFile(bytes).path); }

void require_refusal(const std::string& bytes, std::string_view cause) {
  const TemporaryFile file(bytes);
  REQUIRE_ERROR(io::load_tensor(file.path), "io::load_tensor", file.path, cause);
}

std::string two_by_three() { return "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\xff"s; }

}  // namespace

TEST_CASE("an IDX file loads plain, gzipped, and gzipped in several members") {
  const std::string plain = two_by_three();
  const Tensor expected = tensor({{1, 2, 3}, {4, 5, 255}}, uint8);
  require_equal(load(plain), expected);
  require_equal(load(gzipped(plain)), expected);
  require_equal(load(gzipped(plain.substr(0, 7)) + gzipped(plain.substr(7))), expected);
}

TEST_CASE("every element type of IDX is read big-endian") {
  require_equal(load("\0\0\x09\1\0\0\0\2\x7f\xfe"s), tensor({127, -2}, int8));
  require_equal(load("\0\0\x0b\1\0\0\0\2\1\2\xff\xfe"s), tensor({258, -2}, int16));
  require_equal(load("\0\0\x0c\1\0\0\0\1\1\2\3\4"s), tensor({0x01020304}));
  require_equal(load("\0\0\x0d\1\0\0\0\1\x3f\xc0\0\0"s), tensor({1.5}));
  require_equal(load("\0\0\x0e\0\xc0\x04\0\0\0\0\0\0"s), tensor(-2.5, float64));
}

TEST_CASE("empty tensors load, and those of several megabytes") {
  require_equal(load("\0\0\x08\2\0\0\0\0\0\0\0\3"s), zeros({0, 3}, uint8));
  require_equal(load(gzipped("\0\0\x08\1\0\x30\0\1"s + std::string(0x300001, '\7'))),
                full({0x300001}, 7, uint8));
}

TEST_CASE("a file cut at any byte is refused") {
  const std::string plain = two_by_three();
  const std::string packed = gzipped(plain);
  require_refusal("", "is empty");
  for (size_t size = 1; size < plain.size(); ++size) {
    require_refusal(plain.substr(0, size), "cut short");
  }
  for (size_t size = 2; size < packed.size(); ++size) {
    require_refusal(packed.substr(0, size), "cut short");
  }
}

TEST_CASE("a file that is too long, corrupt or of another format is refused") {
  require_refusal(two_by_three() + "x", "too long");
  require_refusal(gzipped(two_by_three() + "x"), "too long");
  require_refusal("\0\0\x0a\0\0"s, "unknown IDX type 0x0a");
  require_refusal("\0\0\x08\xff"s, "255 axes");
  require_refusal("<html>", "no known format");

  std::string wrong_checksum = gzipped(two_by_three());
  wrong_checksum[wrong_checksum.size() - 8] ^= 1;
  require_refusal(wrong_checksum, "corrupt");
}

TEST_CASE("sizes in a header are not trusted") {
  require_refusal("\0\0\x08\2\x7f\xff\xff\xff\x7f\xff\xff\xff\1"s, "cut short");
  require_refusal("\0\0\x0e\3"s + std::string(12, '\xff'), "no file can hold");
}

TEST_CASE("a missing file and a folder are refused with the system's reason") {
  const std::string folder = std::filesystem::temp_directory_path();
  REQUIRE_ERROR(io::load_tensor(folder + "/reel-absent/x"), "reel-absent/x", "No such file");
  REQUIRE_ERROR(io::load_tensor(folder), folder, "Is a directory");
}
