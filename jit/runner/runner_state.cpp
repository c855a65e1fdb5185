#include "jit/runner/runner_state.h"

#include <algorithm>
#include <mutex>

#include "jit/passes/passes.h"
#include "jit/placement/parts.h"
#include "jit/trace/call_sizes.h"
#include "jit/trace/replay.h"
#include "jit/trace/variable_locks.h"
#include "lib/core/devices.h"
#include "lib/core/fail.h"
#include "lib/ir/backend.h"

namespace reel {
namespace {

/// The graph with numbers in place of its symbols.
GraphData specialized(const GraphData& graph, std::span<const TensorSpec> specs, Inputs captures) {
  Retracer retracer(graph);
  std::vector<Tensor> inputs;
  for (const TensorSpec& spec : specs) inputs.push_back(retracer.input(spec));
  for (const Tensor& capture : captures) inputs.push_back(retracer.input(capture.spec()));
  return retracer.finish(replay(graph, inputs, retracer.variables));
}

std::unique_ptr<RealTimeCode> compile(const GraphData& pure) {
  GraphData simple = simplify(pure);
  CallSizes sizes(simple);
  sizes.take_requirements(simple);
  sizes.of({});
  const auto* backend = dynamic_cast<const RealTimeBackend*>(&backend_for(cpu()));
  if (backend == nullptr) fail("runner: the device {} has no real-time compiler", cpu());
  return backend->compile_for_real_time(simple);
}

/// Writing the zeros also makes the system provide the pages.
Tensor zeroed(TensorSpec spec) {
  spec.weak = false;
  Tensor tensor = allocate(spec);
  std::fill_n(tensor.impl().data, tensor.impl().numel * size_of(spec.dtype), std::byte{0});
  return tensor;
}

/// Spends one of a generator's draws on a counter for a runner. Scattering the draw's number over
/// 64 bits, as SplitMix64 does, starts it far from the generator's own and from other runners'.
Tensor split_counter(VariableState& counter) {
  const std::scoped_lock lock(counter.mutex);
  const ForkGuard guard;
  const uint64_t next = *stored_value(counter).impl().elements<uint64_t>() + 1;
  counter.value = make_scalar(uint64, next);
  uint64_t bits = next * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return make_scalar(uint64, bits ^ (bits >> 31));
}

}  // namespace

RunnerState::RunnerState(const GraphData& graph, std::span<const TensorSpec> specs, Inputs captures,
                         std::span<const Variable> variables) {
  if (uses_gpu(graph)) {
    fail(
        R"(runner: function "{}" uses a GPU, whose driver locks and makes system calls; keep it on )"
        "the CPU",
        graph.name);
  }
  const Beside place(cpu());
  const auto [pure, slots] = remove_variables(specialized(graph, specs, captures));
  code = compile(pure);

  for (const TensorSpec& spec : specs) {
    buffers_.push_back(inputs.emplace_back(zeroed(spec)).impl().data);
  }
  for (const Tensor& capture : captures) {
    held_.push_back(is_borrowed(capture) ? copy_now(capture) : contiguous(capture));
    buffers_.push_back(held_.back().impl().data);
  }
  const size_t first_variable = buffers_.size();
  buffers_.resize(pure.inputs.size() + pure.updates.size());
  for (const ValueId output : std::span(pure.outputs).subspan(pure.updates.size())) {
    buffers_.push_back(outputs.emplace_back(zeroed(pure.spec(output))).impl().data);
  }

  for (size_t input = first_variable; input < pure.inputs.size(); ++input) {
    const auto update = std::ranges::find(pure.updates, input, &Update::input);
    const size_t output =
        update == pure.updates.end() ? input : pure.inputs.size() + update->output;
    bind_variable(variables[slots[input - first_variable]], {input, output});
  }
  refresh(/*resets_state=*/true);
}

void RunnerState::bind_variable(const Variable& variable, Place place) {
  const bool is_written = place.output != place.input;
  if (is_written && state_of(variable).counts_draws) {
    held_.push_back(split_counter(state_of(variable)));
    buffers_[place.input] = buffers_[place.output] = held_.back().impl().data;
    return;
  }
  Group& group = is_written ? written_ : read_;
  group.snapshots.add(variable);
  group.places.push_back(place);
}

void RunnerState::refresh(bool resets_state) {
  VariableLocks locks;
  const auto include = [&](const Group& group) {
    for (const Variable& variable : group.snapshots.variables())
      locks.add(state_of(variable), false);
  };
  include(read_);
  if (resets_state) include(written_);
  // The mutex comes second: it holds up forks, and a trainer may be waiting for one.
  locks.lock();
  const std::scoped_lock lock(publishing_);
  read_.snapshots.publish();
  if (resets_state) written_.snapshots.publish();
}

void RunnerState::adopt(Group& group) noexcept {
  const std::vector<Tensor>* values = group.snapshots.adopt();
  for (size_t i = 0; values != nullptr && i < values->size(); ++i) {
    const auto [input, output] = group.places[i];
    buffers_[input] = buffers_[output] = (*values)[i].impl().data;
  }
}

Failure RunnerState::run() noexcept {
  // Against the order of publishing, so that a new state never meets weights older than itself.
  adopt(written_);
  adopt(read_);
  return code->run(buffers_);
}

}  // namespace reel
