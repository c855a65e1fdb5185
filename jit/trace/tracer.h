// The interpreter that records operations into a graph in place of running them.
//
// Reading order for tracing: this file, then program.h (a graph that can be called), signature.h
// (what a trace is keyed by), trace.h (one trace of a user's function) and trace_cache.cpp.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/ir/interpreter.h"

namespace reel {

/// A variable that a trace touched.
struct TracedVariable {
  Variable variable;
  uint64_t epoch = 0;
  bool captured = false;  ///< It was reached through a handle that was no argument.
  bool made_here = false;
};

/// A finished trace. The graph's inputs are those that were asked for, then the captures.
struct Recording {
  GraphData graph;
  std::vector<Tensor> captures;
  std::vector<TracedVariable> variables;  ///< One for each of the graph's.
};

/// It is on the stack from its construction until `finish`.
class Tracer final : public Interpreter {
 public:
  /// Which concrete tensors from outside become constants. The others are captures, which a tape
  /// around a call may be watching.
  enum class Constants : uint8_t { unshared, all };

  explicit Tracer(std::string name);

  /// A new input of the graph.
  Tensor input(const TensorSpec& spec);
  /// The place of `variable` among the graph's.
  int32_t slot_of(const Variable& variable);

  void apply(const Operation& operation, Outputs outputs) override;
  void pause() override { ++pauses_; }
  void resume() override { --pauses_; }
  void note_source(const detail::Leaf& source) override;

  /// Whether a tape in the trace knows the tensor with this id as a source.
  bool is_source(uint64_t tensor_id) const { return sources_.contains(tensor_id); }

  Recording finish(std::vector<Tensor> outputs, Constants constants);

 private:
  ValueId value_of(const Tensor& tensor);
  Tensor tensor_of(ValueId value) const;
  void record(Node node, const Operation& operation, Outputs outputs);
  void record_assignment(const Operation& operation);

  const std::shared_ptr<const std::string> name_;
  const uint64_t variables_before_;
  Recording recording_;
  std::vector<ValueId> capture_values_;
  std::unordered_map<uint64_t, ValueId> captures_by_id_;
  std::unordered_map<uint64_t, int32_t> slots_by_id_;
  std::unordered_set<uint64_t> sources_;
  int pauses_ = 0;
};

/// Traces a new graph from an old one, with the same variables in the same places.
class Retracer {
 public:
  explicit Retracer(const GraphData& source);

  Tensor input(const TensorSpec& spec) { return tracer_.input(spec); }
  /// New inputs like the old graph's.
  std::vector<Tensor> own_inputs();
  GraphData finish(std::vector<Tensor> outputs);

  std::vector<Variable> variables;  ///< Stand for the old graph's, in `replay`.

 private:
  const GraphData& source_;
  Tracer tracer_;
};

/// Applies the graph's operations again, through the calling thread's interpreters.
std::vector<Tensor> replay(const GraphData& graph, Inputs inputs,
                           std::span<const Variable> variables = {});

}  // namespace reel
