#include "backends/cuda/run/call.h"

#include <algorithm>

#include "backends/cuda/device/allocator.h"
#include "backends/cuda/device/transfers.h"
#include "backends/cuda/libraries/blas.h"
#include "backends/cuda/libraries/dnn.h"
#include "backends/cuda/run/host_calls.h"
#include "jit/schedule/convolutions.h"
#include "lib/core/symbolic.h"
#include "lib/ir/sizes.h"
#include "lib/ops/primitives.h"

namespace reel::cuda {
namespace {

Attributes with_sizes(Attributes attributes, std::span<const int64_t> sizes) {
  fill_in(attributes.dims, sizes.data());
  return attributes;
}

}  // namespace

void Call::run(const Procedure& procedure, const Frame& frame) {
  for (size_t number = procedure.first; number < procedure.last; ++number) {
    const size_t own = number;
    std::optional<Event> start;
    if (times_ != nullptr) start.emplace(gpu_, stream_, /*is_timed=*/true);
    if (run_step(own, frame)) ++number;
    if (start) times_->push_back({own, std::move(*start), Event(gpu_, stream_, /*is_timed=*/true)});
  }
}

void Call::await_verdict() {
  if (checks_made_ == 0) return;
  is_repeatable_ = false;
  Verdict verdict;
  download(gpu_, &verdict, verdict_, sizeof(verdict));
  program_.checks->enforce(verdict);
  checks_made_ = 0;
}

void Call::prepare_to_write(const BufferUse& buffer) {
  if (!buffer.is_variable) return;
  is_repeatable_ = false;
  report_pending();
  await_verdict();
}

template <class T>
T Call::read(const std::byte* element) {
  await_verdict();
  is_repeatable_ = false;
  T value{};
  download(gpu_, &value, element, sizeof(value));
  return value;
}

bool Call::run_step(size_t number, const Frame& frame) {
  const Plan& plan = program_.plan;
  const Step& step = plan.steps[number];
  const auto evaluated = [&](Dim dim) { return value_of(dim, frame.sizes.data()); };
  Buffers buffers;
  for (const auto& [id, offset] : step.buffers) {
    const Buffer& buffer = plan.buffers[id];
    std::byte* start = frame.arena + evaluated(buffer.offset);
    if (buffer.place == Buffer::Place::argument) start = frame.arguments[buffer.number];
    if (buffer.place == Buffer::Place::constant)
      start = program_.constants[buffer.number].impl().data;
    buffers.push_back(start + evaluated(offset));
  }

  if (program_.steps[number].kernels[0]) {
    launch(number, buffers, frame.sizes);
  } else if (const auto* call = std::get_if<LibraryCall>(&step.work)) {
    return call_library(number, *call, buffers, frame.sizes);
  } else if (const auto* passing = std::get_if<Transfer>(&step.work)) {
    transfer(number, buffers, evaluated(passing->bytes));
  } else if (const auto* loop = std::get_if<Loop>(&step.work)) {
    run_loop(*loop, buffers, frame.sizes);
  } else if (const auto* sized = std::get_if<SizedCall>(&step.work)) {
    run_sized(*sized, buffers, frame.sizes);
  } else if (const auto* branch = std::get_if<Branch>(&step.work)) {
    const bool outcome = read<bool>(buffers[0]);
    run(plan.procedures[outcome ? branch->if_true : branch->if_false],
        {std::span(buffers).subspan(3), buffers[outcome ? 1 : 2], frame.sizes});
  } else {
    const Attributes test = with_sizes(std::get<SizeTest>(step.work).requirement, frame.sizes);
    const auto& requirement = test.payload_as<Requirement>();
    if (requirement.holds(test.dims[0], test.dims[1])) return false;
    await_verdict();
    requirement.raise(test.dims);
  }
  return false;
}

void Call::launch(size_t number, Buffers& buffers, std::span<const int64_t> sizes) {
  const StepCode& code = program_.steps[number];
  const size_t checks = program_.plan.steps[number].checks.size();
  if (checks_made_ + checks > Verdict::kMostChecks) await_verdict();
  const Access access(gpu_);
  const auto& [source, function] = program_.kernel_for(number, buffers);
  const int64_t blocks = value_of(source.blocks, sizes.data());
  if (blocks <= 0) return;
  if (blocks > INT32_MAX)
    fail("gpu: a kernel needs {} blocks, which is more than a launch has", blocks);

  uint64_t turn = std::exchange(checks_made_, checks_made_ + checks);
  uint32_t site = program_.checks->first_site() + code.first_check;
  SmallVector<int64_t, 16> values;
  for (const Dim size : source.sizes) values.push_back(value_of(size, sizes.data()));
  SmallVector<void*, 48> parameters;
  for (size_t i = 0; i < buffers.size(); ++i) {
    parameters.push_back(code.options.buffers[i].is_value ? static_cast<void*>(buffers[i])
                                                          : &buffers[i]);
  }
  if (source.uses_verdict) {
    for (void* parameter : std::array<void*, 3>{&verdict_, &turn, &site})
      parameters.push_back(parameter);
  }
  for (int64_t& value : values) parameters.push_back(&value);
  driver().cuLaunchKernel(function.get(), blocks, 1, 1, source.threads, 1, 1, 0, stream_,
                          parameters.data(), nullptr);
  ++launches_;
}

bool Call::call_library(size_t number, const LibraryCall& call, const Buffers& buffers,
                        std::span<const int64_t> sizes) {
  if (buffers.size() > call.input_count)
    prepare_to_write(program_.steps[number].options.buffers.back());
  std::vector<Array> arrays;
  arrays.reserve(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    Array& array = arrays.emplace_back();
    array.device = gpu_.device;
    lay_out(array, call.operands[i], sizes.data());
    point_at(array, call.operands[i], buffers[i], sizes.data());
  }
  const Primitive& primitive = *call.primitive;
  ++launches_;
  if (primitive.is(kMatmul)) return multiply(gpu_, stream_, call.attributes, arrays);
  if (is_convolution(primitive) && convolve(gpu_, stream_, primitive, call.attributes, arrays))
    return false;
  report_pending();
  await_verdict();
  is_repeatable_ = false;
  run_through_host(gpu_, primitive, with_sizes(call.attributes, sizes), arrays, call.input_count);
  return false;
}

void Call::transfer(size_t number, const Buffers& buffers, int64_t bytes) {
  if (buffers[0] == buffers[1] || bytes <= 0) return;
  prepare_to_write(program_.steps[number].options.buffers[1]);
  const InContext current(gpu_);
  driver().cuMemcpyDtoDAsync(address_of(buffers[1]), address_of(buffers[0]), bytes, stream_);
  ++launches_;
}

void Call::run_loop(const Loop& loop, const Buffers& buffers, std::span<const int64_t> sizes) {
  const int64_t length = value_of(loop.length.value_or(0), sizes.data());
  Buffers arguments(buffers.size() - 2);
  for (int64_t trip = 0; loop.length ? trip < length : read<bool>(buffers[0]); ++trip) {
    const int64_t position = loop.reverse ? length - 1 - trip : trip;
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = buffers[i + 2] + (position * value_of(loop.strides[i], sizes.data()));
    }
    run(program_.plan.procedures[loop.body], {arguments, buffers[1], sizes});
  }
}

void Call::run_sized(const SizedCall& call, const Buffers& buffers,
                     std::span<const int64_t> sizes) {
  Ints own(std::max<size_t>(sizes.size(), call.symbol + 1));
  std::ranges::copy(sizes, own.begin());
  own[call.symbol] = read<int64_t>(buffers[0]);
  const Procedure& body = program_.plan.procedures[call.body];
  const auto arena = allocate_on(gpu_, value_of(body.arena_bytes, own.data()));
  run(body, {std::span(buffers).subspan(2), arena->data(), own});
}

}  // namespace reel::cuda
