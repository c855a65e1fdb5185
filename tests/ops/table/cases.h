// Inputs for a row, and the comparison of results.
#pragma once

#include <string>
#include <vector>

#include "tests/ops/table/row.h"

namespace reel::table {

/// Seeded random arguments of `shapes`, with `size` for `kN`.
Arguments ordinary_case(const Row& row, DType dtype, const std::vector<Sizes>& shapes, int64_t size,
                        int seed = 0);

/// One for each of the row's sets of shapes, and each of `sizes` that it allows.
std::vector<Arguments> ordinary_cases(const Row& row, DType dtype, const Sizes& sizes);

std::vector<Arguments> edge_cases(const Row& row, DType dtype);

Tensors to_tensors(const Arguments& arguments, Memory memory = Memory::row_major);

/// Whether the row has derivatives to check, in float64.
bool has_gradients(const Row& row);

/// The arguments that derivatives are taken by.
std::vector<size_t> floating_arguments(const Arguments& arguments);

/// Uneven weights for the elements of `like`, so that a misplaced gradient shows.
Values weights_like(const Tensor& like);

std::string describe(const Arguments& arguments);

/// Empty if `actual` has the dtype and shape of `expected`, and its values within `accuracy`.
std::string discrepancy(const Values& actual, const Values& expected, Accuracy accuracy);

}  // namespace reel::table
