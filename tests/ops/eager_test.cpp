// Every row of the table, eagerly, against its reference.
#include "tests/ops/table/cases.h"
#include "tests/support/testing.h"

namespace reel::table {
namespace {

void check_against_reference(const Row& row, DType dtype, const Arguments& arguments,
                             std::initializer_list<Memory> layouts) {
  Values expected = row.reference(arguments);
  expected.dtype = row.result(dtype);
  for (const Memory memory : layouts) {
    const Values actual = to_values(row.apply(to_tensors(arguments, memory)));
    const std::string complaint = discrepancy(actual, expected, row.accuracy);
    if (!complaint.empty()) {
      FAIL(complaint << "\nin layout " << static_cast<int>(memory) << " of\n"
                     << describe(arguments));
    }
  }
  SUCCEED();
}

/// Makes `values` constant along one axis, so that it can be stored with a stride of 0.
void repeat_along(Values& values, size_t axis) {
  values.elements = tabulate(values.shape, [&](Index index) {
                      index[axis] = 0;
                      return values[index];
                    }).elements;
}

TEST_CASE("every operation gives its reference's values") {
  for (const Row& row : all_rows()) {
    DYNAMIC_SECTION(row.name) {
      for (const DType dtype : row.dtypes) {
        for (const Arguments& arguments : ordinary_cases(row, dtype, {0, 1, 16, 67})) {
          check_against_reference(row, dtype, arguments, {Memory::row_major});
        }
      }
    }
  }
}

TEST_CASE("every operation reads transposed, gapped and reversed inputs") {
  for (const Row& row : all_rows()) {
    DYNAMIC_SECTION(row.name) {
      for (const DType dtype : row.dtypes) {
        for (const Arguments& arguments : ordinary_cases(row, dtype, {dtype == float32 ? 35 : 6})) {
          check_against_reference(row, dtype, arguments,
                                  {Memory::column_major, Memory::gapped, Memory::reversed});
        }
      }
    }
  }
}

TEST_CASE("every operation reads broadcast inputs") {
  for (const Row& row : all_rows()) {
    DYNAMIC_SECTION(row.name) {
      for (const bool innermost : {false, true}) {
        const DType dtype = innermost ? row.dtypes.front() : row.dtypes.back();
        for (Arguments& arguments : ordinary_cases(row, dtype, {5, 35})) {
          for (Values& values : arguments) {
            if (!values.shape.empty())
              repeat_along(values, innermost ? values.shape.size() - 1 : 0);
          }
          check_against_reference(row, dtype, arguments, {Memory::repeated});
        }
      }
    }
  }
}

TEST_CASE("every operation is right at NaN, infinities, signed zeros and extreme integers") {
  for (const Row& row : all_rows()) {
    DYNAMIC_SECTION(row.name) {
      for (const DType dtype : row.dtypes) {
        for (const Arguments& arguments : edge_cases(row, dtype)) {
          check_against_reference(row, dtype, arguments, {Memory::row_major});
        }
      }
    }
  }
}

}  // namespace
}  // namespace reel::table
