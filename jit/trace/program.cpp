#include "jit/trace/program.h"

#include <algorithm>

#include "jit/trace/compiled_program.h"
#include "jit/trace/linearization.h"
#include "jit/trace/tracer.h"
#include "lib/core/variable_state.h"

namespace reel {
namespace {

struct Callee final : Payload {
  Callee(std::shared_ptr<const Program> program, std::span<const Variable> variables)
      : program(std::move(program)), slots(variables.begin(), variables.end()) {}

  std::string describe() const override { return program->graph.name; }
  std::span<const Variable> variables() const override { return slots; }

  std::shared_ptr<const Program> program;
  std::vector<Variable> slots;
};

const Primitive kCall = Rules{
    .name = "call",
    .infer =
        [](const Operation& operation, std::span<TensorSpec> outputs) {
          const GraphData& graph = operation.attributes.payload_as<Callee>().program->graph;
          for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = graph.spec(graph.outputs[i]);
        },
    .evaluate =
        [](const Operation& operation, Outputs outputs) {
          const auto& callee = operation.attributes.payload_as<Callee>();
          callee.program->compiled().run(operation.inputs, callee.slots, outputs);
        },
    .linearize =
        [](const Operation& operation, const InputMask& wanted, Outputs outputs) {
          const auto& callee = operation.attributes.payload_as<Callee>();
          return callee.program->linearization(wanted)->run(operation.inputs, callee.slots,
                                                            outputs);
        },
    .has_effects = true,
    .decides_weakness = true,
};

/// Each inlined call has local variables of its own.
std::vector<Variable> with_fresh_locals(const GraphData& graph, std::span<const Variable> given) {
  std::vector<Variable> variables;
  for (size_t i = 0; i < given.size(); ++i) {
    const auto& [spec, name, local] = graph.variables[i];
    variables.push_back(local ? unassigned_variable(spec, {name, false}) : given[i]);
  }
  return variables;
}

}  // namespace

Program::Program(GraphData graph, Counter compilations)
    : graph(std::move(graph)), compilations(std::move(compilations)) {}

Program::~Program() = default;

void Program::call(Inputs inputs, std::span<const Variable> variables, Outputs outputs) const {
  if (top_interpreter == nullptr) {
    compiled().run(inputs, variables, outputs);
  } else if (current_tracer() != nullptr) {
    std::ranges::move(replay(graph, inputs, with_fresh_locals(graph, variables)), outputs.begin());
  } else {
    bind({kCall, inputs, {.payload = std::make_shared<Callee>(shared_from_this(), variables)}},
         outputs);
  }
}

const CompiledProgram& Program::compiled() const {
  if (is_compiled_.load(std::memory_order_acquire)) return *compiled_;
  const std::scoped_lock lock(mutex_);
  if (compiled_ == nullptr) {
    const StackScope unseen(nullptr);
    compiled_ = std::make_unique<CompiledProgram>(graph);
    ++*compilations;
    is_compiled_.store(true, std::memory_order_release);
  }
  return *compiled_;
}

std::shared_ptr<const Linearization> Program::linearization(const InputMask& wanted) const {
  const std::scoped_lock lock(mutex_);
  auto& entry = linearizations_[std::vector<bool>(wanted.begin(), wanted.end())];
  if (entry == nullptr) entry = std::make_shared<Linearization>(*this, wanted);
  return entry;
}

}  // namespace reel
