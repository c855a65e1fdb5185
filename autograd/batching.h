#pragma once

#include "lib/ir/interpreter.h"

namespace reel {

/// vmap. A tensor that differs by example is a stand-in, with one example's shape, for a tensor
/// that has the examples along its first axis. It is on the stack from its construction until
/// `leave()`.
class Batching final : public Interpreter {
 public:
  explicit Batching(Dim size) : Interpreter(Role::transform), size_(size) { enter(); }

  Tensor one_of(const Tensor& examples) const;
  /// Leaves `x` as it is if it is the same for all examples.
  const Tensor& unwrapped(const Tensor& x) const;
  /// Repeats `x` if it is the same for all examples.
  Tensor all_of(const Tensor& x) const;

  void apply(const Operation& operation, Outputs outputs) override;

 private:
  const Dim size_;
};

/// While it lives, the batches begun after the interpreter numbered `serial` share their draws, so
/// that a computation which is repeated under them draws what it drew the first time.
class SharedDraws {
 public:
  explicit SharedDraws(uint64_t serial);
  SharedDraws(const SharedDraws&) = delete;
  SharedDraws& operator=(const SharedDraws&) = delete;
  ~SharedDraws();

 private:
  uint64_t saved_after_, saved_before_;
};

}  // namespace reel
