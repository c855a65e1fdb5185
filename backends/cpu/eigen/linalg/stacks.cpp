// Runs a routine on each matrix of a stack, in float64. Threads take whole matrices.
#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/cpu/eigen/kernels.h"
#include "backends/cpu/eigen/linalg/routines.h"
#include "backends/cpu/tasks.h"
#include "lib/core/fail.h"
#include "lib/core/shapes.h"
#include "lib/ops/linalg.h"

namespace reel::host {
namespace {

// What a routine costs for the smallest matrix, in units of `kWorkPerThread`.
constexpr int64_t kWorkToStart = 1024;

MatrixRoutine routine_for(const KernelCall& call) {
  const Primitive& primitive = call.primitive;
  if (primitive.is(kSolveTriangular)) {
    return call.attributes.ints[0] == 1 ? routines::solve_upper : routines::solve_lower;
  }
  if (primitive.is(kSolve)) return routines::solve;
  if (primitive.is(kInverse)) return routines::inverse;
  if (primitive.is(kDeterminant)) return routines::determinant;
  if (primitive.is(kLogDeterminant)) return routines::log_determinant;
  if (primitive.is(kCofactors)) return routines::cofactors;
  if (primitive.is(kCholesky)) return routines::cholesky;
  if (primitive.is(kQr)) return routines::qr;
  return primitive.is(kEigh) ? routines::eigh : routines::svd;
}

std::string_view complaint_of(Defect defect) {
  if (defect == Defect::singular) return "is singular";
  return defect == Defect::indefinite ? "is not positive definite" : "made the iteration diverge";
}

[[noreturn]] void refuse(const KernelCall& call, int64_t position, std::string_view complaint) {
  const Array& a = *call.inputs[0];
  if (a.rank() == 2) fail("{}: the matrix {} {}", call.primitive.name, a, complaint);
  Shape index(a.shape.size() - 2);
  for (size_t axis = index.size(); axis-- > 0; position /= a.shape[axis]) {
    index[axis] = position % a.shape[axis];
  }
  fail("{}: matrix {} of {} {}", call.primitive.name, index, a, complaint);
}

/// The contiguous float64 elements of an array of `count` matrices: its own, or a copy's.
class Stack {
 public:
  enum class Use : uint8_t { read, write };

  Stack(const Array& array, int64_t count, Use use) : array_(&array), step_(array.numel / count) {
    if (array.numel == 0 || (array.dtype == float64 && array.contiguous)) return;
    copy_ =
        use == Use::read ? converted(array, float64) : allocate(TensorSpec(array.shape, float64));
  }

  double* operator[](int64_t i) const {
    return (copy_.defined() ? &copy_.impl() : array_)->elements<double>() + (i * step_);
  }

  void write_back() const {
    if (copy_.defined()) convert_array(*array_, copy_.impl());
  }

 private:
  const Array* array_;
  int64_t step_;
  Tensor copy_;
};

}  // namespace

void run_linear_algebra(const KernelCall& call) {
  const Array& a = *call.inputs[0];
  const int64_t count = product(a.shape, 0, a.shape.size() - 2);
  if (count == 0) return;
  const int64_t rows = a.shape.end()[-2], columns = a.shape.back();
  const int64_t b_columns = call.inputs.back()->shape.back();
  std::vector<Stack> inputs, outputs;
  for (const Array* input : call.inputs) inputs.emplace_back(*input, count, Stack::Use::read);
  for (const Array* output : call.outputs) outputs.emplace_back(*output, count, Stack::Use::write);

  const MatrixRoutine routine = routine_for(call);
  const int64_t work = kWorkToStart + (rows * columns * b_columns);
  run_tasks(count, threads_for(count * work), [&](int64_t i) {
    MatrixTask task{inputs[0][i], rows, columns, inputs.back()[i], b_columns, {}};
    for (size_t k = 0; k < outputs.size(); ++k) task.outputs[k] = outputs[k][i];
    if (a.numel == 0) {
      // Only determinants have elements then: the empty product 1, and its logarithm.
      for (size_t k = 0; k < outputs.size(); ++k) {
        std::fill(outputs[k][i], outputs[k][i + 1], k == 0 ? 1 : 0);
      }
      return;
    }
    if (!std::all_of(inputs[0][i], inputs[0][i + 1], [](double x) { return std::isfinite(x); })) {
      refuse(call, i, "holds NaN or an infinity");
    }
    if (const Defect defect = routine(task); defect != Defect::none) {
      refuse(call, i, complaint_of(defect));
    }
  });
  for (const Stack& output : outputs) output.write_back();
}

}  // namespace reel::host
