// `set_check_numerics`. Whether a NaN matters is known only later, since `where` and `scale`
// discard many. So the operation that makes one gives a *blamed* tensor: a stand-in that operations
// compute with, and that throws at whoever wants its elements.
#pragma once

#include <span>
#include <string>

#include "lib/ir/evaluation_watcher.h"
#include "lib/ir/graph.h"

namespace reel {

inline bool checks_numerics() {
  return evaluation_watcher.load(std::memory_order_relaxed) != nullptr;
}

/// Runs a graph one operation at a time, so that each is checked.
void run_checked(const GraphData& graph, Inputs inputs, std::span<const Variable> variables,
                 Outputs outputs);

/// Throws the earliest blame among them.
void require_blameless(Inputs tensors);

/// While it lives, this thread's blames name the function.
class InFunction {
 public:
  explicit InFunction(const std::string& name);
  InFunction(const InFunction&) = delete;
  InFunction& operator=(const InFunction&) = delete;
  ~InFunction();

 private:
  const std::string* outer_;
};

}  // namespace reel
