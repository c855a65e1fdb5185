// A plan as text.
#include "jit/lower/plan.h"
#include "lib/core/fail.h"

namespace reel {
namespace {

std::string to_string(const Buffer& buffer) {
  switch (buffer.place) {
    case Buffer::Place::argument: return text("argument {}", buffer.number);
    case Buffer::Place::constant: return text("constant {}", buffer.number);
    case Buffer::Place::arena: break;
  }
  return text("arena + {}", buffer.offset);
}

struct WorkText {
  std::string operator()(const Kernel& kernel) const { return to_string(kernel); }
  std::string operator()(const LibraryCall& call) const {
    return text("the library's {}\n", call.primitive->name);
  }
  std::string operator()(const Transfer& transfer) const {
    return text("pass on {} bytes\n", transfer.bytes);
  }
  std::string operator()(const SizeTest& test) const {
    const Attributes& sides = test.requirement;
    return text("require {} {} {}\n", sides.dims[0], sides.payload->describe(), sides.dims[1]);
  }
  std::string operator()(const Branch& branch) const {
    return text("procedure {} if true, else procedure {}\n", branch.if_true, branch.if_false);
  }
  std::string operator()(const Loop& loop) const {
    if (!loop.length) return text("procedure {} while true\n", loop.body);
    return text("procedure {} for {} trips{}{}, with strides {}\n", loop.body, *loop.length,
                loop.reverse ? " backwards" : "", loop.side_by_side ? " side by side" : "",
                loop.strides);
  }
  std::string operator()(const SizedCall& call) const {
    return text("procedure {} with a value for n{}\n", call.body, call.symbol);
  }
};

std::string to_string(const Plan& plan, const Step& step) {
  std::string buffers;
  for (const auto& [buffer, offset] : step.buffers) {
    buffers += (buffers.empty() ? "" : ", ") + to_string(plan.buffers[buffer]);
    if (offset != 0) buffers += text(" + {}", offset);
  }
  return text("({}): {}", buffers, std::visit(WorkText(), step.work));
}

}  // namespace

std::string to_string(const Plan& plan) {
  std::string result = plan.tallies ? text("timed into constant {}\n", *plan.tallies) : "";
  for (size_t number = 0; number < plan.procedures.size(); ++number) {
    const auto& [first, last, arena_bytes] = plan.procedures[number];
    result += text("procedure {}, with an arena of {} bytes\n", number, arena_bytes);
    for (size_t i = first; i < last; ++i) {
      result += text("step {}{}", i, to_string(plan, plan.steps[i]));
    }
  }
  return result;
}

}  // namespace reel
