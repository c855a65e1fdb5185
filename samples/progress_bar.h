#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <string>

/// A bar on standard error that erases itself when it is full. It shows only on a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(int64_t total) : total_(total) {}

  void advance() {
    const int64_t filled = ++done_ * kWidth / total_;
    if (!visible_ || filled == filled_) return;
    filled_ = filled;
    const std::string bar = std::string(filled, '#') + std::string(kWidth - filled, '.');
    std::fprintf(stderr, "\r\033[K%s", done_ < total_ ? bar.c_str() : "");
  }

 private:
  static constexpr int64_t kWidth = 40;

  int64_t total_;
  int64_t done_ = 0;
  int64_t filled_ = -1;
  bool visible_ = isatty(STDERR_FILENO) != 0;
};
