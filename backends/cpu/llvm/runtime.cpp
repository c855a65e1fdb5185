#include "backends/cpu/llvm/runtime.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/llvm/prepared_call.h"
#include "lib/core/allocator.h"
#include "lib/core/fail.h"
#include "lib/core/symbolic.h"
#include "lib/ir/sizes.h"
#include "lib/ops/primitives.h"

namespace reel::host {
namespace {

void run_parallel(RangeFunction kernel, void* parameters, int64_t units, int64_t cycles) noexcept {
  const double worth = static_cast<double>(units) * static_cast<double>(cycles) / kCyclesForAThread;
  parallel_for(units, static_cast<int>(std::clamp(worth, 1.0, 4096.0)), kernel, parameters);
}

void copy_elements(const Array& from, const Array& to) {
  const Array *input = &from, *output = &to;
  host::run_kernel({kCopy, kNoAttributes, {&input, 1}, {&output, 1}});
}

/// For an operation with no kernel. It may keep its inputs, so they must be tensors of their own.
void evaluate_on_copies(const KernelCall& call) {
  std::vector<Tensor> inputs, outputs(call.outputs.size());
  for (const Array* input : call.inputs) {
    copy_elements(*input, inputs.emplace_back(allocate(*input)).impl());
  }
  call.primitive.evaluate({call.primitive, inputs, call.attributes}, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) copy_elements(outputs[i].impl(), *call.outputs[i]);
}

void run_library(void* const* parameters, int64_t step) noexcept {
  const Frame& frame = *static_cast<const Frame*>(parameters[0]);
  if (const auto* prepared = frame.state->prepared_calls) {
    if (!prepared[step]->run(parameters + 1, frame.state->failure)) *frame.status = 1;
    return;
  }
  try {
    const auto& call = std::get<LibraryCall>(frame.state->plan.steps[step].work);
    std::vector<Array> arrays(call.operands.size());
    SmallVector<const Array*> pointers;
    for (size_t i = 0; i < arrays.size(); ++i) {
      lay_out(arrays[i], call.operands[i], frame.sizes);
      point_at(arrays[i], call.operands[i], parameters[i + 1], frame.sizes);
      pointers.push_back(&arrays[i]);
    }
    Attributes attributes = call.attributes;
    fill_in(attributes.dims, frame.sizes);
    const std::span<const Array* const> all = pointers;
    const KernelCall arguments{*call.primitive, attributes, all.first(call.input_count),
                               all.subspan(call.input_count)};
    if (call.primitive->evaluate != nullptr) {
      evaluate_on_copies(arguments);
    } else {
      host::run_kernel(arguments);
    }
  } catch (...) {
    const std::scoped_lock lock(frame.state->mutex);
    frame.state->exception = std::current_exception();
    *frame.status = 1;
  }
}

void transfer(const void* from, void* to, int64_t bytes) noexcept {
  if (from != to && bytes > 0) std::memcpy(to, from, bytes);
}

void run_sized(const Frame* outer, int64_t step, EntryPoint body, void* const* arguments,
               int64_t size) noexcept {
  const Plan& plan = outer->state->plan;
  try {
    const auto& call = std::get<SizedCall>(plan.steps[step].work);
    Ints sizes(std::max<size_t>(outer->size_count, call.symbol + 1));
    std::copy_n(outer->sizes, outer->size_count, sizes.begin());
    sizes[call.symbol] = size;
    Frame frame = *outer;
    frame.sizes = sizes.data();
    frame.size_count = sizes.size();
    const Block arena(value_of(plan.procedures[call.body].arena_bytes, frame.sizes));
    *outer->status = body(&frame, arguments, arena.data());
  } catch (...) {
    outer->state->exception = std::current_exception();
    *outer->status = static_cast<int32_t>(step + 1);
  }
}

[[noreturn]] void raise_size_test(const Step& step, const int64_t* sizes) {
  Attributes test = std::get<SizeTest>(step.work).requirement;
  fill_in(test.dims, sizes);
  test.payload_as<Requirement>().raise(test.dims);
}

void fail_sizes(const Frame* frame, int64_t step) noexcept {
  // A runner's sizes are static, so its message can wait.
  if (frame->state->prepared_calls != nullptr) return;
  try {
    raise_size_test(frame->state->plan.steps[step], frame->sizes);
  } catch (...) {
    frame->state->exception = std::current_exception();
  }
}

void fail_check(const Frame* frame, uint64_t check, int64_t position, int64_t value,
                int64_t highest) noexcept {
  CallState& state = *frame->state;
  std::unique_lock lock(state.mutex, std::defer_lock);
  if (state.prepared_calls == nullptr) lock.lock();
  *frame->status = 1;
  if (std::tie(check, position) >= std::tie(state.failure.check, state.failure.position)) return;
  state.failure = {.check = check, .position = position, .value = value, .highest = highest};
}

}  // namespace

void CallState::raise(int32_t status) {
  if (exception) std::rethrow_exception(exception);
  failure.step = status;
  raise_failure(plan, failure);
}

void raise_failure(const Plan& plan, const Failure& failure) {
  const Step& step = plan.steps[failure.step - 1];
  if (std::holds_alternative<SizeTest>(step.work)) raise_size_test(step, nullptr);
  static_cast<const CheckMessage&>(*step.checks.at(failure.check))
      .raise(failure.value, failure.highest);
}

std::string loop_name(const Primitive& primitive, DType dtype) {
  return text("reel_{}_{}", primitive.name, dtype);
}

void* runtime_function(std::string_view name) {
  if (name == kRunParallel) return reinterpret_cast<void*>(run_parallel);
  if (name == kRunLibrary) return reinterpret_cast<void*>(run_library);
  if (name == kTransfer) return reinterpret_cast<void*>(transfer);
  if (name == kRunSized) return reinterpret_cast<void*>(run_sized);
  if (name == kFailSizes) return reinterpret_cast<void*>(fail_sizes);
  if (name == kFailCheck) return reinterpret_cast<void*>(fail_check);
  for (const Primitive* primitive : all_primitives()) {
    if (name.find(primitive->name) == std::string_view::npos) continue;
    for (int i = 0; i <= static_cast<int>(float64); ++i) {
      const auto dtype = static_cast<DType>(i);
      if (name == loop_name(*primitive, dtype)) {
        return reinterpret_cast<void*>(elementwise_loop(*primitive, dtype));
      }
    }
  }
  return nullptr;
}

}  // namespace reel::host
