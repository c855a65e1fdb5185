#include "jit/schedule/slab_loops.h"

#include "jit/control/loop.h"
#include "jit/passes/rewriting.h"
#include "jit/schedule/slab_graph.h"
#include "jit/trace/replay.h"
#include "lib/ir/views.h"
#include "lib/ops/rules.h"
#include "lib/ops/slices.h"
#include "reel/ops/shape.h"

namespace reel {
namespace {

/// Runs one region in slabs, on the calling thread's tracer.
class RegionLoops {
 public:
  RegionLoops(const GraphData& graph, const Cut& cut, const Region& region, const Slabs& slabs,
              Tensors wholes)
      : graph_(graph),
        cut_(cut),
        region_(region),
        slabs_(slabs),
        wholes_(std::move(wholes)),
        slab_(slab_graph(graph, cut, region, slabs.units)) {
    if (slabs.threads > 1) loops_.push_back({.length = slabs.threads, .side_by_side = true});
    if (slabs.each > 1) loops_.push_back({.length = slabs.each});
    for (const Trips& trips : loops_) counts_.push_back(trips.length.value_or(1));
  }

  /// Gives the region's sums and exports.
  Tensors run(Inputs parts) const {
    const int64_t taken = slabs_.count() * slabs_.units, rest = cut_.units() - taken;
    Tensors sequences = {bind(kMultiply, iota(counts_), make_scalar(int64, slabs_.units))};
    Tensors last = {make_scalar(int64, taken)};
    for (size_t i = 0; i < parts.size(); ++i) {
      const int axis = cut_.axis_of(graph_, region_.parts[i]);
      const Dim unit = parts[i].shape()[axis] / cut_.units();
      sequences.push_back(stacked(slice_axis(parts[i], axis, {0, taken * unit}), axis));
      if (rest > 0) last.push_back(slice_axis(parts[i], axis, {taken * unit, rest * unit}));
    }
    Tensors outputs = run_loops(loops_, sequences);
    if (rest > 0) last = replay(slab_graph(graph_, cut_, region_, rest), joined({last, wholes_}));

    const size_t sum_count = region_.sums.size();
    for (size_t i = 0; i < sum_count && rest > 0; ++i) outputs[i] = bind(kAdd, outputs[i], last[i]);
    for (size_t i = sum_count; i < outputs.size(); ++i) {
      const int axis = cut_.axis_of(graph_, region_.exports[i - sum_count]);
      outputs[i] = unstacked(outputs[i], axis);
      if (rest > 0 && axis != kUncut) outputs[i] = concat({outputs[i], last[i]}, axis);
    }
    return outputs;
  }

 private:
  int depth() const { return static_cast<int>(counts_.size()); }

  /// With an axis in front for each loop.
  Tensor stacked(const Tensor& x, int axis) const {
    Shape shape = with_size(x.shape(), axis, x.shape()[axis] / slabs_.count());
    for (int i = 0; i < depth(); ++i) shape.insert(shape.begin() + axis + i, counts_[i]);
    Tensor result = reshaped(x, shape);
    for (int i = 0; i < depth(); ++i) result = moveaxis(result, axis + i, i);
    return result;
  }

  /// The reverse. Every slab gives the whole of what is not cut.
  Tensor unstacked(Tensor x, int axis) const {
    const Shape slab(x.shape().begin() + depth(), x.shape().end());
    if (axis == kUncut) {
      return reshaped(slice_leading(x, std::vector<Stretch>(depth(), {0, 1})), slab);
    }
    for (int i = depth(); i-- > 0;) x = moveaxis(x, i, axis + i);
    return reshaped(x, with_size(slab, axis, slab[axis] * slabs_.count()));
  }

  /// Each thread adds up the sums of its own slabs, and then the threads' are added.
  Tensors run_loops(std::span<const Trips> loops, Inputs sequences) const {
    if (loops.empty()) return replay(slab_, joined({sequences, wholes_}));
    const Trips& trips = loops.front();
    Tensors zeros;
    for (size_t i = 0; i < region_.sums.size() && !trips.side_by_side; ++i) {
      const TensorSpec& spec = graph_.spec(region_.sums[i]);
      zeros.push_back(broadcast_zeros(spec.shape, spec.dtype));
    }
    Closure body = close_loop(zeros, sequences, [&](Inputs sums, Inputs slices) {
      Tensors outputs = run_loops(loops.subspan(1), slices);
      for (size_t i = 0; i < sums.size(); ++i) outputs[i] = bind(kAdd, sums[i], outputs[i]);
      return outputs;
    });
    body.graph.name = loops.size() == 1 ? kOneSlab : kSlabsOfAThread;
    Tensors outputs = bind_loop(trips, zeros, sequences, std::move(body));
    for (size_t i = 0; i < region_.sums.size() && trips.side_by_side; ++i) {
      outputs[i] =
          reshaped(bind(kSum, outputs[i], {.ints = {0}}), graph_.spec(region_.sums[i]).shape);
    }
    return outputs;
  }

  const GraphData& graph_;
  const Cut& cut_;
  const Region& region_;
  const Slabs& slabs_;
  const Tensors wholes_;
  const GraphData slab_;
  std::vector<Trips> loops_;
  Shape counts_;  ///< The trips of each loop.
};

/// The values of a graph as it is traced again. A view that no region gave is made when asked for.
class Values {
 public:
  Values(const GraphData& graph, Inputs inputs)
      : producers_(find_producers(graph)), tensors_(graph.values.size()) {
    set(graph.inputs, inputs);
  }

  void run(const Node& node) {
    if (node.output_count > 0 && tensors_[node.output].defined()) return;
    for (const ValueId input : node.inputs) get(input);
    replay(node, tensors_, {});
  }

  Tensors get(const std::vector<ValueId>& values) {
    Tensors tensors;
    for (const ValueId value : values) tensors.push_back(get(value));
    return tensors;
  }

  void set(const std::vector<ValueId>& values, Inputs tensors) {
    for (size_t i = 0; i < values.size(); ++i) tensors_[values[i]] = tensors[i];
  }

 private:
  const Tensor& get(ValueId value) {
    if (!tensors_[value].defined()) run(*producers_[value]);
    return tensors_[value];
  }

  const std::vector<const Node*> producers_;
  Tensors tensors_;
};

}  // namespace

GraphData with_slab_loops(const GraphData& graph, const SlabPlan& plan) {
  Retracer retracer(graph);
  Values values(graph, retracer.own_inputs());
  for (size_t i = 0; i < plan.regions.size(); ++i) {
    const Region& region = plan.regions[i];
    for (const Node* node : region.before) values.run(*node);
    if (plan.slabs[i].units == 0) {
      for (const Node* node : region.nodes) values.run(*node);
      continue;
    }
    const RegionLoops loops(graph, plan.cut, region, plan.slabs[i], values.get(region.wholes));
    const Tensors outputs = loops.run(values.get(region.parts));
    values.set(region.sums, outputs);
    values.set(region.exports, Inputs(outputs).subspan(region.sums.size()));
  }
  GraphData result = retracer.finish(values.get(graph.outputs));
  result.updates = graph.updates;
  return result;
}

}  // namespace reel
