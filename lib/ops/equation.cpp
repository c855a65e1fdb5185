#include "lib/ops/equation.h"

#include <algorithm>
#include <optional>

#include "lib/core/fail.h"

namespace reel {
namespace {

/// The subscripts of one operand, or of the result.
struct Term {
  Labels with_unnamed(int64_t count) const {
    Labels labels = letters;
    for (int64_t i = 1; i <= count; ++i) labels.insert(labels.begin() + ellipsis.value_or(0), -i);
    return labels;
  }

  Labels letters;
  std::optional<size_t> ellipsis;  ///< How many letters come before it.
};

Term parse_term(std::string_view equation, std::string_view subscripts) {
  Term term;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    const char c = subscripts[i];
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      term.letters.push_back(c);
    } else if (subscripts.substr(i, 3) == "..." && !term.ellipsis) {
      term.ellipsis = term.letters.size();
      i += 2;
    } else if (c != ' ') {
      fail(R"(einsum: subscripts are letters and at most one "...", got "{}" in "{}")", subscripts,
           equation);
    }
  }
  return term;
}

std::vector<Term> parse_terms(std::string_view equation, std::string_view list) {
  std::vector<Term> terms;
  for (size_t start = 0; start <= list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    terms.push_back(parse_term(equation, list.substr(start, end - start)));
    start = end + 1;
  }
  return terms;
}

Term implicit_output(const Labels& letters) {
  Term term{.letters = {}, .ellipsis = 0};
  for (const int64_t letter : letters) {
    if (std::ranges::count(letters, letter) == 1) term.letters.push_back(letter);
  }
  std::ranges::sort(term.letters);
  return term;
}

Term explicit_output(std::string_view equation, std::string_view subscripts,
                     const Labels& letters) {
  const Term term = parse_term(equation, subscripts);
  for (const int64_t letter : term.letters) {
    if (std::ranges::count(term.letters, letter) > 1) {
      fail(R"(einsum: the result of "{}" repeats {})", equation, describe_label(letter));
    }
    if (std::ranges::count(letters, letter) == 0) {
      fail(R"(einsum: the result of "{}" has {}, which no operand has)", equation,
           describe_label(letter));
    }
  }
  return term;
}

}  // namespace

Equation parse_equation(std::string_view equation, Inputs operands) {
  const size_t arrow = equation.find("->");
  const std::vector<Term> terms = parse_terms(equation, equation.substr(0, arrow));
  if (terms.size() != operands.size()) {
    fail(R"(einsum: "{}" needs {} operands, got {})", equation, terms.size(), operands.size());
  }
  Equation parsed;
  Labels letters;
  int64_t most_unnamed = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const int64_t unnamed = operands[i].rank() - std::ssize(terms[i].letters);
    if (unnamed < 0 || (unnamed > 0 && !terms[i].ellipsis)) {
      fail(R"(einsum: "{}" names {} axes of operand {}, got {})", equation, terms[i].letters.size(),
           i, operands[i].spec());
    }
    parsed.inputs.push_back(terms[i].with_unnamed(unnamed));
    for (const int64_t letter : terms[i].letters) letters.push_back(letter);
    most_unnamed = std::max(most_unnamed, unnamed);
  }
  const Term output = arrow == std::string_view::npos
                          ? implicit_output(letters)
                          : explicit_output(equation, equation.substr(arrow + 2), letters);
  parsed.output = output.with_unnamed(output.ellipsis ? most_unnamed : 0);
  return parsed;
}

std::string describe_label(int64_t label) {
  return label < 0 ? text(R"(axis {} of "...")", label) : text("'{}'", static_cast<char>(label));
}

}  // namespace reel
