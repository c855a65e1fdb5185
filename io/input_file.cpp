#include "io/input_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "lib/core/fail.h"

namespace reel::io {
namespace {

constexpr uint64_t kChunkBytes = 1 << 20;

std::string system_message() { return std::generic_category().message(errno); }

}  // namespace

InputFile::InputFile(std::string_view operation, const std::string& path)
    : operation_(operation), path_(path), file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (file_ == nullptr) refuse(text("cannot be opened: {}", system_message()));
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
    const auto wanted = static_cast<unsigned>(std::min(count - before, kChunkBytes));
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
  // zlib puts the path first.
  const std::string_view cause = message.substr(message.starts_with(path_) ? path_.size() + 2 : 0);
  refuse(status == Z_DATA_ERROR ? text("is corrupt: gzip reports \"{}\"", cause)
                                : text("cannot be read: {}", cause));
}

}  // namespace reel::io
