// Reverse mode through loops. A scan saves what each trip needs, and its pullback is a scan the
// other way. A while loop counts its trips, and its pullback runs it again as a scan of that
// length.
#include "jit/control/loop.h"
#include "jit/control/rerun.h"
#include "jit/control/residuals.h"
#include "jit/control/row_sums.h"
#include "jit/trace/replay.h"
#include "jit/transforms/graphs.h"
#include "reel/ops/elementwise.h"

namespace reel {
namespace {

/// The body split for the inputs that are wanted, and for each part of the state that they reach.
SplitBody split_body(const Operation& scan, InputMask wanted) {
  const LoopForm form(scan.attributes);
  const GraphData& body = body_of(scan);
  std::shared_ptr<const Linearization> linearization = until_settled(wanted, [&] {
    auto attempt = std::make_shared<const Linearization>(body, wanted);
    for (size_t i = 0; i < form.state_count; ++i) wanted[i] = wanted[i] || attempt->tracks(i);
    return attempt;
  });
  std::vector<Lifetime> lifetimes(scan.inputs.size(), Lifetime::invariant);
  std::ranges::fill(form.state(std::span(lifetimes)), Lifetime::fleeting);
  std::ranges::fill(form.sequences(std::span(lifetimes)), Lifetime::kept);
  return {std::move(linearization), body.outputs.size(), lifetimes};
}

/// The backward scan's state is the cotangents of the forward one's, then the sums of the
/// operands'. Its sequences are the forward one's, the saved values and the results' cotangents.
class ScanPullback {
 public:
  ScanPullback(const Operation& scan, std::shared_ptr<const SplitBody> body, Tensors saved)
      : form_(scan.attributes),
        body_(std::move(body)),
        inputs_(to_vector(scan.inputs)),
        saved_(std::move(saved)) {}

  void operator()(Inputs cotangents, Outputs results) const {
    const Inputs inputs = inputs_;
    const InputMask given = mask_of_defined(form_.results(cotangents));
    const Tensors sequences =
        joined({form_.sequences(inputs), saved_, selected(form_.results(cotangents), given)});

    InputMask reached(inputs.size());
    for (size_t i = 0; i < form_.state_count; ++i) reached[i] = cotangents[i].defined();
    Tensors start;
    Closure body = until_settled(reached, [&] {
      const InputMask carried = carried_of(reached);
      Tensors initial = to_vector(form_.state(cotangents));
      initial.resize(inputs.size());
      InputMask marks = carried;
      start = marked_derivatives(initial, inputs, marks);
      return close_loop(start, sequences, [&](Inputs state, Inputs slices) {
        return trip(spread(state, carried), slices, given, reached);
      });
    });

    const size_t first_sum = std::count(reached.begin(), reached.begin() + form_.state_count, true);
    for (size_t i = first_sum; i < start.size(); ++i) scatter_into_sum(body.graph, i);

    const Trips backwards{form_.trips.length, !form_.trips.reverse};
    const Tensors made = bind_loop(backwards, start, sequences, std::move(body));
    move_into(results, spread(made, carried_of(reached)));
    auto next = made.begin() + std::ssize(start);
    for (size_t i = form_.state_count; i < form_.state_count + form_.sequence_count; ++i) {
      if (reached[i]) results[i] = *next++;
    }
  }

 private:
  /// The inputs whose cotangents are the backward scan's state.
  InputMask carried_of(InputMask reached) const {
    std::fill_n(reached.begin() + form_.state_count, form_.sequence_count, false);
    return reached;
  }

  /// `state` has a place for each input of the forward scan.
  Tensors trip(Inputs state, Inputs slices, const InputMask& given, InputMask& reached) const {
    Tensors inputs = inputs_;
    std::ranges::copy(slices.first(form_.sequence_count), form_.sequences(Outputs(inputs)).begin());
    const Inputs rest = slices.subspan(form_.sequence_count);
    Tensors found =
        body_->pull_back(inputs, rest.first(saved_.size()),
                         joined({form_.state(state), spread(rest.subspan(saved_.size()), given)}));
    for (size_t i = form_.state_count + form_.sequence_count; i < found.size(); ++i) {
      if (state[i].defined()) found[i] = found[i].defined() ? state[i] + found[i] : state[i];
    }
    found = spread(marked_derivatives(found, inputs, reached), reached);
    const Inputs by_slice = form_.sequences(Inputs(found));
    return joined(
        {selected(found, carried_of(reached)), selected(by_slice, mask_of_defined(by_slice))});
  }

  LoopForm form_;
  std::shared_ptr<const SplitBody> body_;
  Tensors inputs_, saved_;
};

}  // namespace

Pullback linearize_scan(const Operation& operation, const InputMask& wanted, Outputs outputs) {
  const auto body = std::make_shared<const SplitBody>(split_body(operation, wanted));
  Attributes attributes = operation.attributes;
  attributes.payload = carrying(body->forward);
  Tensors made(body->forward.outputs.size());
  bind({kScan, operation.inputs, attributes}, made);
  std::ranges::move(Outputs(made).first(outputs.size()), outputs.begin());
  return ScanPullback(operation, body, to_vector(Inputs(made).subspan(outputs.size())));
}

Pullback linearize_while(const Operation& operation, const InputMask& wanted, Outputs outputs) {
  const LoopForm form(operation.attributes);
  const Tensors start = joined({form.state(operation.inputs), Tensors{make_scalar(int64, 0)}});
  const Tensors end = run_loop({}, start, {}, [&](Inputs state, Inputs /*slices*/) {
    Tensors next =
        replay(body_of(operation), joined({form.state(state), form.operands(operation.inputs)}));
    next.push_back(state.back() + 1);
    return next;
  });
  std::ranges::copy(form.state(Inputs(end)), outputs.begin());

  return [form, attributes = operation.attributes, wanted, kept = to_vector(operation.inputs),
          count = end.back()](Inputs cotangents, Outputs results) {
    const std::optional<GraphData> body = repeatable("while_loop", graphs_of(attributes)[0]);
    if (!body) return;
    const auto as_scan = [&](Dim length, Inputs inputs) {
      return run_loop({length}, form.state(inputs), {}, [&](Inputs state, Inputs /*slices*/) {
        return replay(*body, joined({state, form.operands(inputs)}));
      });
    };
    move_into(results, pull_back_with_size(count, as_scan, kept, wanted, cotangents));
  };
}

}  // namespace reel
