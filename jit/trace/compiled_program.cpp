#include "jit/trace/compiled_program.h"

#include <algorithm>
#include <unordered_map>

#include "jit/passes/passes.h"
#include "jit/placement/across_devices.h"
#include "jit/placement/parts.h"
#include "jit/trace/variable_locks.h"
#include "lib/core/devices.h"
#include "lib/core/fail.h"
#include "lib/core/symbolic.h"
#include "lib/core/variable_state.h"
#include "lib/ir/backend.h"
#include "lib/ir/views.h"

namespace reel {
namespace {

constexpr size_t kUsualBufferCount = 96;

TensorSpec with_sizes(TensorSpec spec, const Ints& sizes) {
  fill_in(spec.shape, sizes.data());
  return spec;
}

/// `argument`, or if that is the user's own memory, a copy that is left in `spare`.
const Tensor& shareable(const Tensor& argument, Tensor& spare) {
  if (!is_borrowed(argument)) return argument;
  spare = copy_now(argument);
  return spare;
}

Tensor view_of(const Tensor& base, const TensorSpec& spec, const Layout& layout,
               const Ints& sizes) {
  Ints strides;
  for (const Dim stride : layout.strides) strides.push_back(value_of(stride, sizes.data()));
  return make_view(base, with_sizes(spec, sizes), strides, value_of(layout.offset, sizes.data()));
}

}  // namespace

CompiledProgram::CompiledProgram(const GraphData& graph)
    : name_(graph.name), argument_count_(graph.inputs.size()), sizes_(graph) {
  for (const ValueId input : graph.inputs) argument_devices_.push_back(graph.spec(input).device);
  PureGraph pure = remove_variables(graph);
  slots_ = std::move(pure.slots);
  updates_ = pure.graph.updates;
  is_written_.resize(slots_.size());
  for (const Update& update : updates_) is_written_[update.input - argument_count_] = true;
  for (const ValueId output : graph.outputs) results_.push_back({graph.spec(output)});

  CallSizes::unify(pure.graph);
  // Each device's part is simplified by itself.
  const bool is_on_cpu = !uses_gpu(pure.graph);
  GraphData simple = is_on_cpu ? simplify(pure.graph) : std::move(pure.graph);
  sizes_.take_requirements(simple);
  plan_results(simple);
  // Simplifying does not keep weakness, so each result has its own from the traced graph.
  for (const ValueId output : simple.outputs) {
    output_specs_.emplace_back(simple.spec(output)).weak = false;
  }
  executable_ = is_on_cpu ? backend_for(cpu()).compile(simple, {}) : compile_across_devices(simple);
}

/// Leaves in the graph's outputs only what must be computed, each once.
void CompiledProgram::plan_results(GraphData& graph) {
  const std::vector<const Node*> producers = find_producers(graph);
  std::unordered_map<ValueId, size_t> buffers;
  for (size_t i = 0; i < graph.inputs.size(); ++i) buffers.emplace(graph.inputs[i], i);
  const std::vector<ValueId> wanted(graph.outputs.begin() + std::ssize(updates_),
                                    graph.outputs.end());
  graph.outputs.resize(updates_.size());

  for (size_t i = 0; i < wanted.size(); ++i) {
    Result& result = results_[i];
    const View view = resolve_view(graph, producers, wanted[i]);
    const auto known = buffers.find(view.base);
    if (known != buffers.end() && graph.spec(view.base).device == result.spec.device) {
      result.buffer = known->second;
      result.layout = view.layout;
      continue;
    }
    const auto [entry, added] =
        buffers.try_emplace(wanted[i], graph.inputs.size() + graph.outputs.size());
    if (added) graph.outputs.push_back(wanted[i]);
    result.buffer = entry->second;
    result.is_whole = added && !result.spec.weak;
    result.layout = contiguous_layout(result.spec.shape);
  }
  remove_dead_nodes(graph);
}

void CompiledProgram::run(Inputs inputs, std::span<const Variable> variables, Outputs outputs,
                          const Executable* twin) const {
  const size_t input_count = argument_count_ + slots_.size();
  SmallVector<void*, kUsualBufferCount> buffers(input_count + output_specs_.size());
  // The tensors that this call makes: contiguous copies of arguments, and outputs.
  std::vector<Tensor> made(buffers.size());
  for (size_t i = 0; i < argument_count_; ++i) {
    if (!is_concrete(inputs[i])) stand_in(inputs[i]).throw_escaped(name_);
    // A transform may give a scalar on another device than the one that was traced.
    if (!inputs[i].impl().contiguous || inputs[i].device() != argument_devices_[i]) {
      made[i] = contiguous(transferred(inputs[i], argument_devices_[i]));
    }
    buffers[i] = (made[i].defined() ? made[i] : inputs[i]).impl().data;
  }
  const Ints sizes = sizes_.of(inputs);
  for (size_t i = updates_.size(); i < output_specs_.size(); ++i) {
    const TensorSpec& spec = output_specs_[i];
    made[input_count + i] = sizes.empty() ? allocate(spec) : allocate(with_sizes(spec, sizes));
    buffers[input_count + i] = made[input_count + i].impl().data;
  }

  const auto state_at = [&](size_t buffer) -> VariableState& {
    return state_of(variables[slots_[buffer - argument_count_]]);
  };
  VariableLocks locks;
  for (size_t i = argument_count_; i < input_count; ++i) {
    locks.add(state_at(i), is_written_[i - argument_count_]);
  }
  locks.lock();
  for (size_t i = argument_count_; i < input_count; ++i) {
    buffers[i] = stored_value(state_at(i)).impl().data;
  }

  // Results come first, since one that views a variable's old value forbids overwriting it.
  for (size_t i = 0; i < results_.size(); ++i) {
    const Result& result = results_[i];
    const Tensor* base = &made[result.buffer];
    if (!base->defined() && result.buffer >= argument_count_) {
      base = &state_at(result.buffer).value;
    } else if (!base->defined()) {
      base = &shareable(inputs[result.buffer], made[result.buffer]);
    }
    outputs[i] = result.is_whole ? *base : view_of(*base, result.spec, result.layout, sizes);
  }
  for (const Update& update : updates_) {
    const size_t buffer = input_count + update.output;
    const Tensor& old_value = state_at(update.input).value;
    if (!is_exclusive(old_value)) made[buffer] = allocate(old_value.spec());
    buffers[buffer] = (made[buffer].defined() ? made[buffer] : old_value).impl().data;
  }

  (twin != nullptr ? *twin : *executable_).run({buffers.data(), buffers.size()}, sizes);

  for (const Update& update : updates_) {
    Tensor& fresh = made[input_count + update.output];
    if (fresh.defined()) std::swap(state_at(update.input).value, fresh);
  }
}

}  // namespace reel
