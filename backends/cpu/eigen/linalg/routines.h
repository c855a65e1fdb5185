// Linear algebra on one row-major float64 matrix, on the calling thread. Eigen's decompositions are
// slow to compile, so they are built for one dtype and one level, and see nothing else of reel.
#pragma once

#include <array>
#include <cstdint>

namespace reel::host {

/// The arrays of a primitive of lib/ops/linalg.h. The matrix `a` is finite, and not empty.
struct MatrixTask {
  const double* a;
  int64_t rows, columns;
  const double* b;  ///< The right side of a system, which has as many rows.
  int64_t b_columns;
  std::array<double*, 3> outputs;
};

/// Why a matrix does not suit a routine.
enum class Defect : uint8_t { none, singular, indefinite, no_convergence };

using MatrixRoutine = Defect (*)(const MatrixTask&);

namespace routines {

Defect solve(const MatrixTask& task);
Defect solve_lower(const MatrixTask& task);
Defect solve_upper(const MatrixTask& task);
Defect inverse(const MatrixTask& task);
Defect determinant(const MatrixTask& task);
Defect log_determinant(const MatrixTask& task);
Defect cofactors(const MatrixTask& task);
Defect cholesky(const MatrixTask& task);
Defect qr(const MatrixTask& task);
Defect eigh(const MatrixTask& task);
Defect svd(const MatrixTask& task);

}  // namespace routines
}  // namespace reel::host
