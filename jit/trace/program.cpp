#include "jit/trace/program.h"

#include <algorithm>

#include "jit/inspect/numerics.h"
#include "jit/trace/compiled_program.h"
#include "jit/trace/linearization.h"
#include "jit/trace/replay.h"
#include "jit/transforms/graphs.h"
#include "lib/core/devices.h"
#include "lib/core/variable_state.h"

namespace reel {
namespace {

struct Callee final : Payload {
  Callee(std::shared_ptr<const Program> program, std::span<const Variable> variables)
      : program(std::move(program)), slots(variables.begin(), variables.end()) {}

  std::string describe() const override { return program->graph.name; }
  std::span<const Variable> variables() const override { return slots; }
  bool draws() const override { return program->draws; }

  std::shared_ptr<const Program> program;
  std::vector<Variable> slots;
};

Attributes calling(std::shared_ptr<const Program> program, std::span<const Variable> variables) {
  return {.payload = std::make_shared<Callee>(std::move(program), variables)};
}

void push_forward(const Operation& operation, Inputs tangents, Outputs outputs, Outputs results) {
  const auto& callee = operation.attributes.payload_as<Callee>();
  const InputMask mask = mask_of_defined(tangents);
  const auto forward = callee.program->derived(Program::Variant::forward, mask, 0, [&] {
    return forward_graph(callee.program->graph, mask);
  });
  push_through(operation.primitive, calling(forward, callee.slots), operation.inputs, tangents,
               outputs, results);
}

void batch(const Operation& operation, const InputMask& mask, Dim size, Outputs outputs) {
  const auto& callee = operation.attributes.payload_as<Callee>();
  const auto batched = callee.program->derived(Program::Variant::batched, mask, size, [&] {
    return batched_graph(callee.program->graph, mask, size);
  });
  bind({operation.primitive, operation.inputs, calling(batched, callee.slots)}, outputs);
}

const Primitive kCall = Rules{
    .name = "call",
    .infer =
        [](const Operation& operation, std::span<TensorSpec> outputs) {
          const GraphData& graph = operation.attributes.payload_as<Callee>().program->graph;
          infer_from_graph(graph, operation.inputs, outputs);
        },
    .evaluate =
        [](const Operation& operation, Outputs outputs) {
          const auto& callee = operation.attributes.payload_as<Callee>();
          callee.program->run(operation.inputs, callee.slots, outputs);
        },
    .linearize =
        [](const Operation& operation, const InputMask& wanted, Outputs outputs) {
          const auto& callee = operation.attributes.payload_as<Callee>();
          return callee.program->linearization(wanted)->run(operation.inputs, callee.slots,
                                                            outputs);
        },
    .push_forward = push_forward,
    .batch = batch,
    .has_effects = true,
    .decides_weakness = true,
};

/// Native code cannot read a variable for which a transform answers, so it takes that one's value.
void call_through_interpreters(const Program& program, Inputs inputs,
                               std::span<const Variable> variables, Outputs outputs) {
  InputMask stand_ins;
  for (const Variable& variable : variables) stand_ins.push_back(state_of(variable).is_stand_in);
  if (std::ranges::none_of(stand_ins, std::identity())) {
    bind({kCall, inputs, calling(program.shared_from_this(), variables)}, outputs);
    return;
  }
  const auto by_value = program.derived(Program::Variant::variables_as_values, stand_ins, 0, [&] {
    return with_variables_as_values(program.graph, stand_ins, variables);
  });
  std::vector<Variable> others;
  others.reserve(variables.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    others.push_back(stand_ins[i] ? unassigned_variable(variables[i].spec(), {.trainable = false})
                                  : variables[i]);
  }
  call_with_values(program.graph, stand_ins, inputs, variables, outputs,
                   [&](Inputs values, Outputs results) {
                     bind({kCall, values, calling(by_value, others)}, results);
                   });
}

/// Each inlined call has local variables of its own.
std::vector<Variable> with_fresh_locals(const GraphData& graph, std::span<const Variable> given) {
  std::vector<Variable> variables;
  for (size_t i = 0; i < given.size(); ++i) {
    const GraphVariable& slot = graph.variables[i];
    variables.push_back(slot.local ? unassigned_variable(slot.spec, {slot.name, false}) : given[i]);
  }
  return variables;
}

}  // namespace

Program::Program(GraphData graph, Counter compilations)
    : graph(std::move(graph)),
      draws(reel::draws(this->graph)),
      compilations(std::move(compilations)) {}

Program::~Program() = default;

void Program::call(Inputs inputs, std::span<const Variable> variables, Outputs outputs) const {
  if (top_interpreter == nullptr) {
    run(inputs, variables, outputs);
  } else if (current_tracer() != nullptr) {
    std::ranges::move(replay(graph, inputs, with_fresh_locals(graph, variables)), outputs.begin());
  } else {
    call_through_interpreters(*this, inputs, variables, outputs);
  }
}

void Program::run(Inputs inputs, std::span<const Variable> variables, Outputs outputs) const {
  if (checks_numerics()) [[unlikely]] {
    run_checked(graph, inputs, with_fresh_locals(graph, variables), outputs);
  } else {
    compiled().run(inputs, variables, outputs);
  }
}

std::shared_ptr<const Program> Program::derived(Variant variant, const InputMask& mask, Dim size,
                                                detail::FunctionRef<GraphData()> make) const {
  constexpr size_t kMostDerived = 64;
  std::vector<int64_t> key = {static_cast<int64_t>(variant), size.bits()};
  key.insert(key.end(), mask.begin(), mask.end());
  const std::scoped_lock lock(mutex_);
  if (const auto known = derived_.find(key); known != derived_.end()) return known->second;
  auto program = std::make_shared<Program>(make(), compilations);
  if (derived_.size() == kMostDerived) derived_.clear();
  return derived_[key] = std::move(program);
}

const CompiledProgram& Program::compiled() const {
  if (is_compiled_.load(std::memory_order_acquire)) return *compiled_;
  const std::scoped_lock lock(mutex_);
  if (compiled_ == nullptr) {
    const StackScope unseen(nullptr);
    const Beside place(cpu());
    compiled_ = std::make_unique<CompiledProgram>(graph);
    ++*compilations;
    is_compiled_.store(true, std::memory_order_release);
  }
  return *compiled_;
}

std::shared_ptr<const Linearization> Program::linearization(const InputMask& wanted) const {
  const std::scoped_lock lock(mutex_);
  auto& entry = linearizations_[std::vector<bool>(wanted.begin(), wanted.end())];
  if (entry == nullptr) entry = std::make_shared<Linearization>(graph, wanted, compilations);
  return entry;
}

}  // namespace reel
