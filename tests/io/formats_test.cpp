#include "reel/io.h"
#include "reel/ops/creation.h"
#include "tests/io/scratch.h"
#include "tests/support/testing.h"

using namespace reel;
using namespace std::string_literals;

namespace {

Tensor load(const std::string& bytes) { return io::load_tensor(Scratch().holding(bytes)); }

std::string npy(const std::string& header, const std::string& elements, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + elements;
}

std::string header(const std::string& type, const std::string& shape, bool is_fortran = false) {
  return "{'descr': '" + type + "', 'fortran_order': " + (is_fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }\n";
}

std::string safetensors(const std::string& entries, const std::string& elements) {
  std::string length(8, '\0');
  for (size_t i = 0; i < 4; ++i) length[i] = static_cast<char>((entries.size() + 2) >> (8 * i));
  return length + '{' + entries + '}' + elements;
}

}  // namespace

TEST_CASE("what is saved reads back, and a file that is cut short is refused") {
  const Scratch scratch;
  const Tensor image = tensor({{{1, 300}, {65535, 0}}}, int32);
  for (const char* name : {"x.npy", "x.npz", "x.png", "x.safetensors"}) {
    io::save(scratch / name, image);
    require_equal(io::load_tensor(scratch / name), image);
    const std::string bytes = contents(scratch / name);
    for (size_t size = 10; size < bytes.size(); ++size) {
      REQUIRE_ERROR(io::load_tensor(scratch.holding(bytes.substr(0, size))), "cut short");
    }
  }
}

TEST_CASE(".npy is read in each version, byte order and layout") {
  for (const char version : {1, 2, 3}) {
    require_equal(load(npy(header(">i2", "(2,)"), "\1\2\xff\xfe", version)),
                  tensor({258, -2}, int16));
  }
  require_equal(load(npy(header("|u1", "(2L, 3L)", true), "\1\4\2\5\3\6")),
                tensor({{1, 2, 3}, {4, 5, 6}}, uint8));
  require_equal(load(npy(header(">u2", "()"), "\xff\1")), tensor(0xff01));
  require_equal(load(npy(header("<f8", "(3, 0)", true), "")), zeros({3, 0}, float64));
}

TEST_CASE("a safetensors file whose length begins as gzip does is read") {
  for (const size_t length : {0x8b1f, 0x088b1f}) {
    std::string entry = R"("a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]})";
    entry.resize(length - 2, ' ');
    require_equal(load(safetensors(entry, "\7")), tensor({7}, uint8));
  }
}

TEST_CASE("sizes in .npy and safetensors headers are not trusted") {
  REQUIRE_ERROR(load(npy(header("<f4", "(1000000000000,)"), "1234")), "cut short");
  REQUIRE_ERROR(load(npy(header("<f4", "(4294967296, 4294967296, 0)"), "")), "no file can hold");
  REQUIRE_ERROR(load(npy(header("<f4", "(-1,)"), "")), "no tuple of sizes");
  const auto entry = [](const std::string& size, const std::string& range) {
    return R"("a":{"dtype":"U8","shape":[)" + size + R"(],"data_offsets":[)" + range + "]}";
  };
  require_equal(load(safetensors(entry("1", "0,1"), "\7")), tensor({7}, uint8));
  REQUIRE_ERROR(load(safetensors(entry("1000000000000", "0,1000000000000"), "\7")), "cut short");
  REQUIRE_ERROR(load(safetensors(entry("2", "0,1"), "\7")), "offsets of \"a\"");
  REQUIRE_ERROR(load(safetensors(entry("1", "1,2"), "\7\7")), "follows a gap");
  REQUIRE_ERROR(load(safetensors(entry("-1", "0,1"), "\7")), "no list of sizes");
}

TEST_CASE("a Git LFS pointer in place of a file is called so") {
  REQUIRE_ERROR(load("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 352825175\n"),
                "Git LFS pointer", "git lfs pull");
}

TEST_CASE("a damaged member of a .npz is named") {
  const Scratch scratch;
  io::save(scratch / "x.npz", std::map<std::string, Tensor>{{"w", full({4}, 'x', uint8)}});
  std::string bytes = contents(scratch / "x.npz");
  bytes[bytes.find("xxxx")] = 'y';
  REQUIRE_ERROR(load(bytes), "\"w.npy\"", "CRC");
}

TEST_CASE("a .npz holds no time, so equal tensors give equal files") {
  const Scratch scratch;
  io::save(scratch / "x.npz", ones({2}));
  // A zip's first header has the time and the date at byte 10: midnight on 1 January 1980.
  REQUIRE(contents(scratch / "x.npz").substr(10, 4) == "\0\0\x21\0"s);
}
