#pragma once

#include <string_view>
#include <vector>

#include "backends/cpu/eigen/linalg/stacks.h"
#include "jit/lower/plan.h"
#include "lib/ir/real_time.h"

namespace reel::host {

/// A library call whose sizes are static, ready to run without allocating or throwing. It must be
/// made and run in `RealTimeScope`s of one work space.
class PreparedCall {
 public:
  /// Throws, on behalf of the function `name`, if the operation cannot run that way.
  PreparedCall(const LibraryCall& call, std::string_view name);
  PreparedCall(const PreparedCall&) = delete;
  PreparedCall& operator=(const PreparedCall&) = delete;

  /// `buffers` has one for each operand. Returns false if it failed, with the cause in `failure`.
  bool run(void* const* buffers, Failure& failure) noexcept;

  /// Throws what eager code would have.
  void raise(const Failure& failure) const;

 private:
  void rehearse();

  const LibraryCall& call_;
  std::vector<Array> arrays_;
  std::vector<const Array*> pointers_;
};

/// Throws that a runner of the function `name` cannot do `operation`.
[[noreturn]] void refuse_in_real_time(std::string_view name, std::string_view operation,
                                      std::string_view reason);

}  // namespace reel::host
