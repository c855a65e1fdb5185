// Every row of the table against what NumPy or PyTorch gave, which reference/generate.py stored.
#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/ops/reference_path.h"
#include "tests/ops/table/cases.h"
#include "tests/support/testing.h"

namespace reel::table {
namespace {

/// Reads text such as `int32 [ 1 2 ] 5 6`.
Values parse_values(const std::string& text) {
  std::istringstream words(text);
  std::string word;
  words >> word;
  const auto dtype =
      std::ranges::find(kEveryDType, word, [](DType each) { return to_string(each); });
  REQUIRE(dtype != kEveryDType.end());
  Values values{.shape = {}, .elements = {}, .dtype = *dtype};
  for (words >> word; words >> word && word != "]";) values.shape.push_back(std::stoll(word));
  while (words >> word) values.elements.push_back(stored_as(values.dtype, std::stold(word)));
  return values;
}

/// By a row's name, its arguments and then its result.
std::map<std::string, Arguments> stored_cases() {
  std::ifstream file(REEL_REFERENCE_PATH);
  REQUIRE(file.is_open());
  std::map<std::string, Arguments> cases;
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string name;
    std::getline(fields, name, '\t');
    for (std::string field; std::getline(fields, field, '\t');) {
      cases[name].push_back(parse_values(field));
    }
  }
  return cases;
}

TEST_CASE("every operation gives what NumPy or PyTorch gives") {
  std::map<std::string, Arguments> cases = stored_cases();
  for (const Row& row : all_rows()) {
    INFO(row.name);
    auto stored = cases.extract(row.name);
    if (stored.empty()) {
      FAIL_CHECK("no stored reference; add a line to tests/ops/reference/generate.py and run it");
      continue;
    }
    Arguments& arguments = stored.mapped();
    Values expected = std::move(arguments.back());
    arguments.pop_back();
    const Values actual = to_values(row.apply(to_tensors(arguments)));
    // The table says which dtype a result has. In float64 the peers' own errors are the larger.
    expected.dtype = actual.dtype;
    const Accuracy accuracy{.ulps = actual.dtype == float64 ? 1024.0L : 0.5L, .scale = 1};
    CHECK(discrepancy(actual, expected, accuracy) == "");
  }
  for (const auto& unused : cases) FAIL_CHECK("no row for the reference " << unused.first);
}

}  // namespace
}  // namespace reel::table
