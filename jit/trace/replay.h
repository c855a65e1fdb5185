// Applying a graph's operations again. That is how a graph is inlined, run eagerly, or traced into
// another under a transform.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "jit/trace/tracer.h"

namespace reel {

/// Applies the graph's operations again, through the calling thread's interpreters. The inputs'
/// sizes take the place of its symbols.
std::vector<Tensor> replay(const GraphData& graph, Inputs inputs,
                           std::span<const Variable> variables = {});

/// Applies one node again. `values` has a place for each of its graph's.
void replay(const Node& node, Outputs values, std::span<const Variable> variables);

/// Traces a new graph from an old one, with the same variables in the same places.
class Retracer {
 public:
  explicit Retracer(const GraphData& source);

  Tensor input(const TensorSpec& spec) { return tracer_.input(spec); }
  /// New inputs like the old graph's.
  std::vector<Tensor> own_inputs();
  /// The result has no inputs but those that were asked for.
  GraphData finish(std::vector<Tensor> outputs);

  std::vector<Variable> variables;  ///< Stand for the old graph's, in `replay`.

 private:
  const GraphData& source_;
  Tracer tracer_;
};

/// For a graph made by a transform, which touches a variable that its source does not.
[[noreturn]] void throw_rule_reads_variable(const std::string& name);

}  // namespace reel
