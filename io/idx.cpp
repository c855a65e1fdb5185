#include "io/idx.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "lib/core/fail.h"
#include "lib/core/storage.h"

namespace reel::io {
namespace {

constexpr size_t kWordBytes = 4;

std::optional<DType> dtype_of_code(std::byte code) {
  switch (std::to_integer<int>(code)) {
    case 0x08: return uint8;
    case 0x09: return int8;
    case 0x0b: return int16;
    case 0x0c: return int32;
    case 0x0d: return float32;
    case 0x0e: return float64;
    default: return std::nullopt;
  }
}

std::vector<std::byte> read_header_word(InputFile& file) {
  std::vector<std::byte> word = file.read(kWordBytes);
  if (word.size() < kWordBytes) file.refuse("is cut short: it ends inside its IDX header");
  return word;
}

TensorSpec read_header(InputFile& file) {
  const std::vector<std::byte> magic = read_header_word(file);
  const std::optional<DType> dtype = dtype_of_code(magic[2]);
  if (!dtype) file.refuse(text("has the unknown IDX type {:#04x}", std::to_integer<int>(magic[2])));
  const int rank = std::to_integer<int>(magic[3]);
  if (rank > kMaxRank) file.refuse(text("has {} axes, and a tensor at most {}", rank, kMaxRank));

  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    int64_t size = 0;
    for (const std::byte byte : read_header_word(file))
      size = (size << 8) | std::to_integer<int>(byte);
    shape.push_back(size);
  }
  return TensorSpec(shape, *dtype);
}

uint64_t byte_count(const InputFile& file, const TensorSpec& spec) {
  // An empty axis does not excuse the others, whose products become strides.
  int64_t bytes = size_of(spec.dtype);
  for (const int64_t size : spec.shape) {
    if (size != 0 && __builtin_mul_overflow(bytes, size, &bytes)) {
      file.refuse(text("is corrupt: its IDX header describes {}, which no file can hold", spec));
    }
  }
  return spec.shape.numel() == 0 ? 0 : bytes;
}

}  // namespace

bool is_idx(InputFile& file) {
  const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
  return std::ranges::all_of(file.peek(2), is_zero);
}

Tensor read_idx(InputFile& file) {
  const TensorSpec spec = read_header(file);
  const uint64_t expected = byte_count(file, spec);
  const std::vector<std::byte> bytes = file.read(expected);
  if (bytes.size() < expected) {
    file.refuse(text("is cut short: {} needs {} bytes after the IDX header, got {}", spec, expected,
                     bytes.size()));
  }
  // Reading to the end also verifies gzip's checksum.
  if (!file.peek(1).empty()) {
    file.refuse(text("is too long: bytes follow the {} that its IDX header describes", spec));
  }

  Tensor result = allocate(spec);
  std::byte* const first = result.impl().data;
  std::ranges::copy(bytes, first);
  const int64_t width = size_of(spec.dtype);
  if (std::endian::native == std::endian::little && width > 1) {
    for (std::byte* at = first; at != first + expected; at += width) std::reverse(at, at + width);
  }
  return result;
}

}  // namespace reel::io
