// What generated code and the library know of each other.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "backends/cpu/threads.h"
#include "jit/lower/plan.h"
#include "lib/ir/real_time.h"

namespace reel::host {

struct CallState;
class PreparedCall;

/// The first argument of each procedure, and the first parameter of each kernel. Generated code
/// reads it as an array of pointers.
struct Frame {
  /// A standalone object has no `CallState`, and keeps its kernels' scratch memory in that place.
  enum Field : uint8_t { kConstants, kSizes, kStatus, kScratch };

  void* const* constants;
  const int64_t* sizes;
  int32_t* status;  ///< Nonzero once the call has failed.
  CallState* state;
  size_t size_count;
};

/// Runs a procedure. Returns zero, or one more than the number of the step that failed.
using EntryPoint = int32_t (*)(const Frame*, void* const* arguments, void* arena);
inline constexpr const char* kEntryName = "reel_entry";

/// What one call needs that generated code does not read.
struct CallState {
  /// Throws what eager code would have, given what the entry point returned.
  [[noreturn]] void raise(int32_t status);

  const Plan& plan;
  /// By step. Set only for a runner, whose one thread may neither lock nor throw.
  const std::unique_ptr<PreparedCall>* prepared_calls = nullptr;
  std::exception_ptr exception{};
  std::mutex mutex{};
  /// The first check to fail, in program order, and its first bad element.
  Failure failure{};
};

/// Throws for a kernel's check or a `SizeTest`.
[[noreturn]] void raise_failure(const Plan& plan, const Failure& failure);

/// A thread pays for itself from about this many cycles of work.
inline constexpr int64_t kCyclesForAThread = 16'000;

// The functions that generated code calls, by name. None throws.

/// (kernel, parameters, units, cycles for a unit): shares a kernel's units among threads.
inline constexpr const char* kRunParallel = "reel_run_parallel";
/// (parameters, step): runs a step that is a library call.
inline constexpr const char* kRunLibrary = "reel_run_library";
/// (from, to, bytes).
inline constexpr const char* kTransfer = "reel_transfer";
/// (frame, step, procedure, arguments, size): runs a `SizedCall`, and leaves its status in the
/// frame.
inline constexpr const char* kRunSized = "reel_run_sized";
/// (frame, step): reports a `SizeTest` that failed.
inline constexpr const char* kFailSizes = "reel_fail_sizes";
/// (frame, check, position, value, highest).
inline constexpr const char* kFailCheck = "reel_fail_check";

/// The name of an `ElementwiseLoop`.
std::string loop_name(const Primitive& primitive, DType dtype);

/// The function with one of these names, or null.
void* runtime_function(std::string_view name);

}  // namespace reel::host
