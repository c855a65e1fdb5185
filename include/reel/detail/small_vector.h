#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <new>
#include <type_traits>

namespace reel::detail {

/// A vector of plain values that allocates only beyond `N` of them.
template <class T, size_t N = 6>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() noexcept : data_(local()) {}
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  explicit SmallVector(size_t count, T value = T()) : SmallVector() { resize(count, value); }

  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) : SmallVector() {
    for (; first != last; ++first) push_back(T(*first));
  }

  SmallVector(const SmallVector& other) : SmallVector() { copy_from(other); }
  SmallVector(SmallVector&& other) noexcept : SmallVector() { take_from(other); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) copy_from(other);
    return *this;
  }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) take_from(other);
    return *this;
  }

  ~SmallVector() { release(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T& front() { return data_[0]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }

  void push_back(T value) {
    if (size_ == capacity_) reserve(2 * size());
    data_[size_++] = value;
  }

  void resize(size_t count, T value = T()) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = static_cast<uint32_t>(count);
  }

  T* insert(const T* position, T value) {
    const auto at = static_cast<size_t>(position - data_);
    push_back(value);
    for (size_t i = size_ - 1; i > at; --i) data_[i] = data_[i - 1];
    data_[at] = value;
    return data_ + at;
  }

  T* erase(const T* position) {
    const auto at = static_cast<size_t>(position - data_);
    for (size_t i = at + 1; i < size_; ++i) data_[i - 1] = data_[i];
    --size_;
    return data_ + at;
  }

  void reserve(size_t count) {
    if (count <= capacity_) return;
    T* larger = static_cast<T*>(::operator new(count * sizeof(T)));
    for (size_t i = 0; i < size_; ++i) larger[i] = data_[i];
    release();
    data_ = larger;
    capacity_ = static_cast<uint32_t>(count);
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (size_t i = 0; i < a.size_; ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }

 private:
  T* local() { return reinterpret_cast<T*>(storage_); }

  void release() {
    if (capacity_ > N) ::operator delete(data_);
  }

  void copy_from(const SmallVector& other) {
    reserve(other.size_);
    // Both hold room for at least N items, and a copy of fixed size needs no call or loop.
    std::memcpy(static_cast<void*>(data_), other.data_, sizeof(storage_));
    for (size_t i = N; i < other.size_; ++i) data_[i] = other.data_[i];
    size_ = other.size_;
  }

  void take_from(SmallVector& other) noexcept {
    if (other.capacity_ > N) {
      release();
      data_ = other.data_;
      capacity_ = other.capacity_;
      other.data_ = other.local();
      other.capacity_ = N;
    } else {
      std::memcpy(static_cast<void*>(data_), other.data_, sizeof(storage_));
    }
    size_ = other.size_;
    other.size_ = 0;
  }

  T* data_;
  uint32_t size_ = 0;
  uint32_t capacity_ = N;
  alignas(T) std::byte storage_[N * sizeof(T)] = {};
};

}  // namespace reel::detail
