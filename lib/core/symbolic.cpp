#include "lib/core/symbolic.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <ostream>
#include <ranges>

#include "lib/core/fail.h"
#include "lib/core/immortal.h"

namespace reel {
namespace {

using detail::DimOperation;

/// Every polynomial made so far. Symbols are numbered from zero in each trace, so a program meets
/// few different ones. Entries never move, so finding one needs no lock.
class InternTable {
 public:
  Dim intern(const Polynomial& polynomial) {
    const std::scoped_lock lock(mutex_);
    const size_t count = count_.load(std::memory_order_relaxed);
    const auto [entry, added] = numbers_.try_emplace(polynomial, count);
    if (added) {
      const auto [row, place] = position_of(count);
      if (place == 0) rows_[row].resize(size_t{1} << row);
      rows_[row][place] = &entry->first;
      count_.store(count + 1, std::memory_order_release);
      terms += polynomial.size();
    }
    return dynamic.bits() + 1 + static_cast<int64_t>(entry->second);
  }

  const Polynomial& find(Dim dim) const {
    if (dim == dynamic) {
      fail("Dim: `dynamic` only describes an input; compute with the input's size");
    }
    const auto number = static_cast<size_t>(dim.bits() - dynamic.bits()) - 1;
    if (number >= count_.load(std::memory_order_acquire)) {
      fail("Dim: {} is too small to be a size", dim.bits());
    }
    const auto [row, place] = position_of(number);
    return *rows_[row][place];
  }

  std::atomic<size_t> terms{0};

 private:
  /// Each row is twice as long as the one before.
  static std::pair<size_t, size_t> position_of(size_t number) {
    return {std::bit_width(number + 1) - 1, number + 1 - std::bit_floor(number + 1)};
  }

  Mutex mutex_;
  std::map<Polynomial, size_t> numbers_;
  std::array<std::vector<const Polynomial*>, 33> rows_;
  std::atomic<size_t> count_{0};
};

const Polynomial& terms_of(Dim symbolic) { return immortal<InternTable>().find(symbolic); }

[[noreturn]] void throw_overflow() { fail("Dim: a size does not fit in 64 bits"); }

/// Collects like terms.
Dim dim_of_terms(Polynomial terms) {
  std::ranges::sort(terms);
  Polynomial collected;
  for (Monomial& term : terms) {
    if (collected.empty() || collected.back().atoms != term.atoms) {
      collected.push_back(std::move(term));
    } else if (int64_t& total = collected.back().coefficient;
               __builtin_add_overflow(total, term.coefficient, &total)) {
      throw_overflow();
    }
  }
  std::erase_if(collected, [](const Monomial& term) { return term.coefficient == 0; });
  if (collected.empty()) return 0;
  if (collected.size() == 1 && collected[0].atoms.empty()) return collected[0].coefficient;
  return immortal<InternTable>().intern(collected);
}

Dim add(Dim a, Dim b, int64_t sign) {
  Polynomial terms = polynomial_of(a);
  for (Monomial& term : polynomial_of(b)) {
    terms.push_back({std::move(term.atoms), sign * term.coefficient});
  }
  return dim_of_terms(std::move(terms));
}

Dim multiply(Dim a, Dim b) {
  Polynomial terms;
  for (const Monomial& left : polynomial_of(a)) {
    for (const Monomial& right : polynomial_of(b)) {
      Monomial& term = terms.emplace_back();
      std::ranges::merge(left.atoms, right.atoms, std::back_inserter(term.atoms));
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient)) {
        throw_overflow();
      }
    }
  }
  return dim_of_terms(std::move(terms));
}

Dim divide(Dim a, Dim b) {
  if (b == 0) fail("Dim: cannot divide {} by zero", a);
  if (!a.is_symbolic() && !b.is_symbolic()) return a.bits() / b.bits();
  if (const std::optional<Dim> quotient = exact_quotient(a, b)) return *quotient;
  return dim_of(Atom{Atom::Kind::quotient, a.bits(), b.bits()});
}

std::string to_string(const Atom& atom) {
  if (atom.kind == Atom::Kind::symbol) return text("n{}", atom.first);
  if (atom.kind == Atom::Kind::least) return text("min({}, {})", Dim(atom.first), Dim(atom.second));
  return text("(({}) / ({}))", Dim(atom.first), Dim(atom.second));
}

/// `dim` with each atom replaced by `value(atom)`.
Dim map_atoms(Dim dim, const auto& value) {
  if (!dim.is_symbolic()) return dim;
  Dim total = 0;
  for (const Monomial& term : terms_of(dim)) {
    Dim product = term.coefficient;
    for (const Atom& atom : term.atoms) product *= value(atom);
    total += product;
  }
  return total;
}

/// The quotient or the lesser of other operands.
Dim with_operands(const Atom& atom, Dim a, Dim b) {
  if (atom.kind == Atom::Kind::least) return lesser(a, b);
  return b == 0 ? a : a / b;
}

}  // namespace

Dim dim_of(const Atom& atom) { return dim_of_terms(Polynomial{{{atom}, 1}}); }

Dim symbol(int number) { return dim_of(Atom{Atom::Kind::symbol, number, 0}); }

Polynomial polynomial_of(Dim dim) {
  if (dim.is_symbolic()) return terms_of(dim);
  if (dim == 0) return {};
  return Polynomial{{{}, dim.bits()}};
}

std::optional<int> symbol_number(Dim dim) {
  if (!dim.is_symbolic() || dim == dynamic) return std::nullopt;
  const Polynomial& terms = terms_of(dim);
  const auto& [atoms, coefficient] = terms[0];
  const bool is_one_atom = terms.size() == 1 && coefficient == 1 && atoms.size() == 1;
  if (!is_one_atom || atoms[0].kind != Atom::Kind::symbol) return std::nullopt;
  return atoms[0].first;
}

int symbol_bound(Dim dim) {
  std::vector<bool> flags;
  mark_symbols(dim, flags);
  return static_cast<int>(flags.size());
}

void mark_symbols(const Shape& shape, std::vector<bool>& flags) {
  for (const Dim dim : shape) mark_symbols(dim, flags);
}

void mark_symbols(Dim dim, std::vector<bool>& flags) {
  if (!dim.is_symbolic()) return;
  for (const Monomial& term : terms_of(dim)) {
    for (const Atom& atom : term.atoms) {
      if (atom.kind == Atom::Kind::symbol) {
        flags.resize(std::max<size_t>(flags.size(), atom.first + 1));
        flags[atom.first] = true;
      } else {
        mark_symbols(atom.first, flags);
        mark_symbols(atom.second, flags);
      }
    }
  }
}

size_t interned_term_count() { return immortal<InternTable>().terms; }

Dim lesser(Dim a, Dim b) {
  if (is_never_negative(b - a)) return a;
  if (is_never_negative(a - b)) return b;
  // Taking out what both have makes min(n - 1, 0) and min(n, 1) - 1 one polynomial.
  Polynomial surplus = polynomial_of(a - b);
  std::erase_if(surplus, [](const Monomial& term) { return term.coefficient < 0; });
  const Dim left = dim_of_terms(std::move(surplus)), right = left - (a - b);
  const auto [first, second] = std::minmax({left.bits(), right.bits()});
  return a - left + dim_of(Atom{Atom::Kind::least, first, second});
}

Dim greater(Dim a, Dim b) { return a + b - lesser(a, b); }

int64_t value_of(Dim dim, const int64_t* sizes) {
  if (!dim.is_symbolic()) return dim.bits();
  const auto atom_value = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::symbol) return sizes[atom.first];
    const int64_t a = value_of(atom.first, sizes), b = value_of(atom.second, sizes);
    if (atom.kind == Atom::Kind::least) return std::min(a, b);
    return b == 0 ? a : a / b;
  };
  int64_t total = 0;
  for (const Monomial& term : terms_of(dim)) {
    int64_t product = term.coefficient;
    for (const Atom& atom : term.atoms) {
      if (__builtin_mul_overflow(product, atom_value(atom), &product)) throw_overflow();
    }
    if (__builtin_add_overflow(total, product, &total)) throw_overflow();
  }
  return total;
}

Dim substitute(Dim dim, const std::function<Dim(int)>& value) {
  return map_atoms(dim, [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::symbol) return value(static_cast<int>(atom.first));
    return with_operands(atom, substitute(atom.first, value), substitute(atom.second, value));
  });
}

Dim replace(Dim dim, const Solution& solution) {
  return map_atoms(dim, [&](const Atom& atom) {
    if (atom == solution.atom) return solution.value;
    if (atom.kind == Atom::Kind::symbol) return dim_of(atom);
    return with_operands(atom, replace(atom.first, solution), replace(atom.second, solution));
  });
}

std::optional<Dim> exact_quotient(Dim dividend, Dim divisor) {
  if (divisor == 0) return std::nullopt;
  if (!dividend.is_symbolic() && !divisor.is_symbolic()) {
    if (dividend.bits() % divisor.bits() != 0) return std::nullopt;
    return dividend.bits() / divisor.bits();
  }
  // Long division, by the leading terms in graded order.
  const auto leading = [](Dim dim) {
    return std::ranges::max(polynomial_of(dim), [](const Monomial& a, const Monomial& b) {
      return a.atoms.size() != b.atoms.size() ? a.atoms.size() < b.atoms.size() : a.atoms < b.atoms;
    });
  };
  const Monomial head = leading(divisor);
  Dim quotient = 0;
  while (dividend != 0) {
    const Monomial top = leading(dividend);
    if (top.coefficient % head.coefficient != 0 || !std::ranges::includes(top.atoms, head.atoms)) {
      return std::nullopt;
    }
    Monomial factor{{}, top.coefficient / head.coefficient};
    std::ranges::set_difference(top.atoms, head.atoms, std::back_inserter(factor.atoms));
    const Dim step = dim_of_terms(Polynomial{factor});
    quotient += step;
    dividend -= step * divisor;
  }
  return quotient;
}

Dim detail::combine_dims(DimOperation operation, Dim a, Dim b) {
  switch (operation) {
    case DimOperation::add: return add(a, b, 1);
    case DimOperation::subtract: return add(a, b, -1);
    case DimOperation::multiply: return multiply(a, b);
    case DimOperation::divide: return divide(a, b);
    case DimOperation::remainder: break;
  }
  return a - (divide(a, b) * b);
}

void detail::throw_symbolic(Dim dim) {
  fail("Dim: the size {} is not known while tracing; keep it as a Dim, or use it as a Tensor", dim);
}

std::string to_string(Dim dim) {
  if (dim == dynamic) return "dynamic";
  if (!dim.is_symbolic()) return std::to_string(dim.bits());
  std::string result;
  const Polynomial terms = polynomial_of(dim);
  for (const Monomial& term : std::views::reverse(terms)) {
    const bool negative = term.coefficient < 0;
    if (negative) result += result.empty() ? "-" : " - ";
    if (!negative && !result.empty()) result += " + ";
    const int64_t magnitude = std::abs(term.coefficient);
    std::string factors = magnitude != 1 || term.atoms.empty() ? std::to_string(magnitude) : "";
    for (const Atom& atom : term.atoms) factors += (factors.empty() ? "" : "*") + to_string(atom);
    result += factors;
  }
  return result;
}

std::ostream& operator<<(std::ostream& out, Dim dim) { return out << to_string(dim); }

}  // namespace reel
