// Memory for tensors. Small blocks come from lists that belong to the calling thread, with no lock;
// large ones from a bounded cache that all threads share. Any thread may free any block.
#pragma once

#include <cstddef>
#include <utility>

namespace reel {

inline constexpr size_t kBlockAlignment = 64;

/// Throws an `Error` when the system has no memory to give.
void* allocate_block(size_t bytes);
/// `bytes` is what was asked for.
void free_block(void* block, size_t bytes) noexcept;

/// Uninitialized work space.
class Block {
 public:
  explicit Block(size_t bytes)
      : data_(bytes == 0 ? nullptr : allocate_block(bytes)), bytes_(bytes) {}
  Block(Block&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), bytes_(other.bytes_) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  Block& operator=(Block&&) = delete;
  ~Block() {
    if (data_ != nullptr) free_block(data_, bytes_);
  }

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  void* data_;
  size_t bytes_;
};

}  // namespace reel
