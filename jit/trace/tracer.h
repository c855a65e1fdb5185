// The interpreter that records operations into a graph in place of running them.
//
// Reading order for tracing: this file, replay.h, paths.h (a C++ `if`), program.h (a graph that can
// be called), signature.h (what a trace is keyed by), trace.h (one trace of a user's function) and
// trace_cache.cpp.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/ir/interpreter.h"
#include "lib/ir/labels.h"

namespace reel {

/// Ends the whole trace. If it ended only its own path, a recursion that forks would never end.
struct NestedTooDeeply final : Error {
  using Error::Error;
};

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
  /// The ids of the tensors that a tape in the trace knew as sources.
  std::unordered_set<uint64_t> sources;
};

/// Where a trace stood when its C++ code asked for the truth of a traced tensor.
struct Fork {
  friend bool operator==(const Fork&, const Fork&) = default;

  ValueId condition;
  size_t operations, values, variables;  ///< How many of each it had recorded.
};

struct TracerOptions {
  /// Whether every concrete tensor from outside becomes a constant. Otherwise those that others
  /// hold are captures, since a tape around a call may be watching them.
  bool absorbs_tensors = false;
  /// Whether the graph is carried by an operation. It then captures the number of the example that
  /// it draws for, so that it draws the same under any batch that begins later.
  bool is_carried = false;
  /// Says which way to go at a fork. Without it, a traced tensor has no truth.
  std::function<bool(const Fork&)> choose{};
};

/// It is on the stack from its construction until `finish`.
class Tracer final : public Interpreter {
 public:
  explicit Tracer(std::string name, TracerOptions options = {});
  ~Tracer() override;

  /// Whether the calling thread has a tracer, on its stack or hidden for the moment.
  static bool exists();
  /// The tracer that operations on this thread end in, or null.
  static Tracer* current() { return static_cast<Tracer*>(current_tracer()); }

  /// A new input of the graph. Each axis that is `dynamic` gets a symbol of its own.
  Tensor input(TensorSpec spec);
  /// Keeps the symbols below `bound` from being given out, as those of inputs are.
  void reserve_symbols(int bound) { symbol_bound_ = std::max(symbol_bound_, bound); }
  /// The place of `variable` among the graph's.
  int32_t slot_of(const Variable& variable);
  bool has_met(uint64_t variable_id) const { return slots_by_id_.contains(variable_id); }
  /// Makes `tensor` a constant of the graph, whoever else holds it.
  void note_constant(const Tensor& tensor) { constants_.insert(tensor.impl().id); }
  /// Says of a variable which it has yet to meet that an inlined call makes and drops it.
  void note_local(const Variable& variable);
  /// The name of a scope that opens now: `name`, with a number if that was open here before.
  std::string unique_scope(const std::string& name);

  void apply(const Operation& operation, Outputs outputs) override;
  void pause() override { ++pauses_; }
  void resume() override { --pauses_; }
  void note_source(const detail::Leaf& source) override;

  /// The constants' nodes come first in the graph.
  Recording finish(std::vector<Tensor> outputs);

 private:
  ValueId value_of(const Tensor& tensor);
  Tensor tensor_of(ValueId value) const;
  void record(Node node, const Operation& operation, Outputs outputs);
  void record_assignment(const Operation& operation);
  bool is_new_requirement(const Attributes& attributes);
  bool decide(const Tensor& condition);
  Tensor draw_index(const Shape& shape);
  void capture_unbound_symbols();

  const std::shared_ptr<const std::string> name_;
  TracerOptions options_;
  const uint64_t variables_before_;
  Recording recording_;
  std::vector<ValueId> capture_values_;
  std::unordered_map<uint64_t, ValueId> captures_by_id_;
  std::unordered_map<uint64_t, int32_t> slots_by_id_;
  std::unordered_set<uint64_t> constants_, locals_;
  const size_t outer_scope_length_ = current_scope().size();
  UniqueNames scopes_;
  std::set<std::array<int64_t, 3>> requirements_;
  Tensor example_;  ///< Of a carried graph that draws.
  int symbol_bound_ = 0;
  int pauses_ = 0;
};

}  // namespace reel
