#include "backends/cuda/steps/steps.h"

#include "backends/cuda/source/routines.h"
#include "backends/cuda/steps/copies.h"
#include "backends/cuda/steps/products.h"
#include "jit/lower/lower.h"
#include "jit/schedule/convolutions.h"
#include "lib/ir/views.h"
#include "lib/ops/convolution.h"
#include "lib/ops/primitives.h"

namespace reel::cuda {
namespace {

/// cuDNN is fastest with the channels last, but in float64 has every pass only with them first.
Layout layout_for_library(const TensorSpec& spec, ConvolutionRole role) {
  const Shape& size = spec.shape;
  if ((role == kFilter) == (spec.dtype == float64)) return contiguous_layout(size);
  if (role == kFilter) return {{size[1] * size[2] * size[3], 1, size[3] * size[1], size[1]}};
  return {{size[1] * size[2] * size[3], size[2], 1, size[1] * size[2]}};
}

void add_convolution(Step step, StepList& steps) {
  auto& call = std::get<LibraryCall>(step.work);
  for (size_t i = 0; i < call.input_count; ++i) {
    Operand& input = call.operands[i];
    steps.arrange(input, step.buffers[i],
                  layout_for_library(input.spec, input_role(*call.primitive, i)));
  }
  const Operand wanted = call.operands.back();
  const Operand made{wanted.spec, layout_for_library(wanted.spec, output_role(*call.primitive))};
  if (lie_alike(made, wanted.layout)) return steps.add(std::move(step));
  const Argument output = step.buffers.back(), temporary = steps.new_buffer(made.spec);
  call.operands.back() = made;
  step.buffers.back() = temporary;
  steps.add(std::move(step));
  steps.add_copy(made, temporary, wanted.layout, output);
}

void add_concatenation(const Step& step, StepList& steps) {
  const auto& call = std::get<LibraryCall>(step.work);
  for (size_t i = 0; i < call.input_count; ++i) {
    Layout place = call.operands.back().layout;
    place.offset += call.attributes.dims[i] * place.strides[call.attributes.ints[0]];
    steps.add_copy(call.operands[i], step.buffers[i], place, step.buffers.back());
  }
}

void add_routine(Step step, StepList& steps) {
  auto& call = std::get<LibraryCall>(step.work);
  if (!is_scatter(*call.primitive)) {
    for (size_t i = 0; i < call.input_count; ++i) {
      steps.arrange(call.operands[i], step.buffers[i],
                    contiguous_layout(call.operands[i].spec.shape));
    }
  } else if (const Operand& base = call.operands[0]; is_contiguous(base.layout, base.spec.shape)) {
    // The two may turn out to be one.
    steps.add({Transfer{bytes_of(base.spec)}, {step.buffers[0], step.buffers.back()}});
  } else {
    steps.add_copy(base, step.buffers[0], call.operands.back().layout, step.buffers.back());
  }
  steps.add(std::move(step));
}

void finish_steps(std::vector<Step>& given, Plan& plan) {
  StepList steps(plan);
  for (Step& step : given) {
    const auto* kernel = std::get_if<Kernel>(&step.work);
    const auto* call = std::get_if<LibraryCall>(&step.work);
    if (kernel != nullptr && kernel->contraction) {
      add_product(step, steps);
    } else if (call != nullptr && is_convolution(*call->primitive)) {
      add_convolution(std::move(step), steps);
    } else if (call != nullptr && call->primitive->is(kConcat)) {
      add_concatenation(step, steps);
    } else if (call != nullptr && has_routine(*call)) {
      add_routine(std::move(step), steps);
    } else {
      steps.add(std::move(step));
    }
  }
  given = std::move(steps).release();
}

}  // namespace

Plan lower_for_gpu(const GraphData& graph) {
  // Every product becomes a contraction, so that fusion finds its epilogue.
  return lower(graph, {.generates = [](const Contraction&, Dim) { return true; },
                       .is_gpu = true,
                       .finish_steps = finish_steps});
}

}  // namespace reel::cuda
