#include <algorithm>

#include "jit/session/names.h"
#include "jit/session/slice.h"
#include "jit/trace/replay.h"
#include "jit/trace/signature.h"
#include "jit/trace/turn.h"
#include "lib/core/fail.h"
#include "lib/ops/primitives.h"
#include "reel/detail/loops.h"
#include "reel/session.h"

namespace reel {
namespace {

/// The serial number of the tracer of this thread's latest `capture`, or 0.
constinit thread_local uint64_t capturing_tracer = 0;

class Capturing {
 public:
  explicit Capturing(const Tracer& tracer)
      : outer_(std::exchange(capturing_tracer, tracer.serial)) {}
  Capturing(const Capturing&) = delete;
  Capturing& operator=(const Capturing&) = delete;
  ~Capturing() { capturing_tracer = outer_; }

 private:
  uint64_t outer_;
};

/// Each run of the body made variables of its own. Those of the first serve for all.
void share_variables(std::vector<NamedPath>& paths) {
  for (NamedPath& path : paths) {
    for (const size_t number : path.initializers) {
      if (!path.choices.empty() && number >= path.choices[0].position) {
        fail(
            "capture: it makes a Variable after a C++ branch on a traced tensor, so each way would "
            "have its own; make the variable before the branch");
      }
      const int32_t slot = path.graph.nodes[number].variables[0];
      path.variables[slot] = paths[0].variables[slot];
    }
  }
}

void initialize_variables(const NamedPath& path) {
  const GraphSlice slice(path, path.initializers);
  if (!slice.unfed.empty()) {
    fail(R"(capture: the first value of a Variable cannot depend on the placeholder "{}"; assign )"
         "that in a named_effect()",
         path.input_names.at(slice.unfed[0]));
  }
  std::vector<Tensor> values(path.graph.values.size());
  for (const auto& [value, tensor] : path.captures) values[value] = tensor;
  for (size_t number = 0; number < slice.needed.size(); ++number) {
    if (slice.needed[number]) replay(path.graph.nodes[number], values, path.variables);
  }
}

}  // namespace

Graph capture(const std::function<void()>& body) {
  if (!body) fail("capture: needs a function to run");
  // Other threads must not meet a container's new variables before they have their values.
  const Turn turn(&body);
  const StackScope unseen(nullptr);
  const auto run = [&](Tracer& tracer) {
    const Capturing capturing(tracer);
    body();
    return detail::kept(Tensor());
  };
  const std::vector<Path> paths = explore("capture", run, {});
  if (std::ranges::all_of(paths, [](const Path& path) { return path.error != nullptr; })) {
    std::rethrow_exception(paths[0].error);
  }
  auto state = std::make_shared<GraphState>();
  for (const Path& path : paths) {
    for (const Tensor& tensor : path.recording.captures) {
      if (!is_concrete(tensor)) stand_in(tensor).throw_escaped("capture");
    }
    state->paths.emplace_back(path);
  }
  share_variables(state->paths);
  initialize_variables(state->paths[0]);
  return Graph(std::move(state));
}

Tensor placeholder(const TensorSpec& spec, const std::string& name) {
  require_valid_name("placeholder", name);
  require_valid_spec("placeholder", spec);
  Tracer* tracer = Tracer::current();
  if (tracer == nullptr || tracer->serial != capturing_tracer) {
    fail(R"(placeholder: "{}" must be made in capture(), and there outside any function(), loop )"
         "or cond()",
         name);
  }
  const auto label = std::make_shared<Label>(Label::Kind::placeholder, name);
  return bind(kCopy, tracer->input(placed("placeholder", spec)), {.payload = label});
}

}  // namespace reel
