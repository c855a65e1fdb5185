#include "io/input_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "lib/core/fail.h"

namespace reel::io {
namespace {

constexpr uint64_t kFirstChunkBytes = 1 << 12, kChunkBytes = 1 << 20;

std::string system_message() { return std::generic_category().message(errno); }

/// The length that opens a safetensors file may begin as gzip does. Its ninth byte is a brace,
/// where gzip has a level of compression.
bool only_resembles_gzip(int descriptor) {
  std::string start(9, '\0');
  return pread(descriptor, start.data(), start.size(), 0) > 0 && start.starts_with("\x1f\x8b") &&
         start.ends_with('{');
}

}  // namespace

InputFile::InputFile(std::string_view operation, const std::string& path)
    : operation_(operation), path_(path), file_(nullptr, gzclose) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse(text("cannot be opened: {}", system_message()));
  file_.reset(gzdopen(descriptor, "rb"));
  if (file_ == nullptr) {
    close(descriptor);
    refuse("cannot be opened: out of memory");
  }
  // zlib has read nothing yet, and will not see the first byte.
  if (only_resembles_gzip(descriptor) && lseek(descriptor, 1, SEEK_SET) == 1) {
    pending_.push_back(std::byte{0x1f});
  }
}

std::vector<std::byte> InputFile::read(uint64_t count) {
  fill(count);
  const auto taken = static_cast<ptrdiff_t>(std::min<uint64_t>(count, pending_.size()));
  std::vector<std::byte> bytes =
      std::exchange(pending_, {pending_.begin() + taken, pending_.end()});
  bytes.resize(taken);
  return bytes;
}

std::span<const std::byte> InputFile::peek(size_t count) {
  fill(count);
  return std::span(pending_).first(std::min(count, pending_.size()));
}

void InputFile::refuse(std::string_view cause) const {
  fail(R"({}: "{}" {})", operation_, path_, cause);
}

void InputFile::fill(uint64_t count) {
  while (pending_.size() < count) {
    const size_t before = pending_.size();
    // Room is zeroed before it is read into, which would be most of the cost of a small file.
    const auto chunk = std::clamp<uint64_t>(before, kFirstChunkBytes, kChunkBytes);
    const auto wanted = static_cast<unsigned>(std::min(count - before, chunk));
    pending_.resize(before + wanted);
    const int got = gzread(file_.get(), pending_.data() + before, wanted);
    require_intact();
    pending_.resize(before + got);
    if (std::cmp_less(got, wanted)) return;
  }
}

void InputFile::require_intact() const {
  int status = Z_OK;
  const std::string_view message = gzerror(file_.get(), &status);
  if (status == Z_OK) return;
  if (status == Z_BUF_ERROR) refuse("is cut short: its gzip stream does not end");
  // zlib puts "<fd:3>: " first.
  const std::string_view cause =
      message.substr(message.starts_with('<') ? message.find(' ') + 1 : 0);
  refuse(status == Z_DATA_ERROR ? text("is corrupt: gzip reports \"{}\"", cause)
                                : text("cannot be read: {}", cause));
}

}  // namespace reel::io
