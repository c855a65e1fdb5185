// What a symbolic `Dim` is: a polynomial with integer coefficients over atoms. Polynomials are
// interned in a canonical form, so equal ones have equal bits and a `Dim` stays a plain value.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "reel/shape.h"

namespace reel {

/// A size that arithmetic cannot take apart: a symbol, a quotient that is not exact, or the lesser
/// of two sizes.
struct Atom {
  enum class Kind : uint8_t { symbol, quotient, least };

  friend auto operator<=>(const Atom&, const Atom&) = default;

  Kind kind = Kind::symbol;
  int64_t first = 0;   ///< The symbol's number, or the bits of the first operand.
  int64_t second = 0;  ///< The bits of the second operand.
};

struct Monomial {
  friend auto operator<=>(const Monomial&, const Monomial&) = default;

  std::vector<Atom> atoms;  ///< Sorted; a power repeats its atom.
  int64_t coefficient = 0;
};

using Polynomial = std::vector<Monomial>;

/// The size numbered `number` in a graph. Sizes are never negative.
Dim symbol(int number);

Polynomial polynomial_of(Dim dim);
Dim dim_of(const Atom& atom);

/// The number of the symbol that `dim` is, if it is nothing more.
std::optional<int> symbol_number(Dim dim);
/// One more than the highest number of a symbol in `dim`.
int symbol_bound(Dim dim);
/// Sets the flag of each symbol in `dim`, adding flags as needed.
void mark_symbols(Dim dim, std::vector<bool>& flags);
void mark_symbols(const Shape& shape, std::vector<bool>& flags);

/// How many terms all polynomials made so far have. They are kept until the process ends.
size_t interned_term_count();

Dim lesser(Dim a, Dim b);
Dim greater(Dim a, Dim b);

/// `dim` where each symbol has the size at its number. It takes no lock and allocates nothing. A
/// quotient by zero is its dividend, as in generated code.
int64_t value_of(Dim dim, const int64_t* sizes);
inline void fill_in(Shape& shape, const int64_t* sizes) {
  for (Dim& dim : shape) dim = value_of(dim, sizes);
}

/// `dim` with each symbol replaced by `value(number)`.
Dim substitute(Dim dim, const std::function<Dim(int)>& value);

/// An atom, and what it equals.
struct Solution {
  Atom atom;
  Dim value;
};

/// Solves `a == b` for an atom that occurs in it once, if there is one. Symbols come first, and of
/// those the latest.
std::optional<Solution> solve(Dim a, Dim b);
Dim replace(Dim dim, const Solution& solution);

/// `dividend / divisor`, if it leaves no remainder whatever the symbols are.
std::optional<Dim> exact_quotient(Dim dividend, Dim divisor);

/// Whether `dim >= 0` can be shown, whatever the symbols are.
bool is_never_negative(Dim dim);

}  // namespace reel
