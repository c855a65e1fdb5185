// The loop IR: what a graph becomes once it is fused, before any target sees it.
//
// Every kernel runs over rows and columns. It is a set of scalar expressions in those two counters,
// and stores of some of them. How the loops are ordered, vectorized and shared among threads is the
// back end's choice. What a kernel holds decides its kind:
//   map          stores only;
//   rows         also reductions along a row, or sums down blocks of rows;
//   contraction  stores of expressions in the element of a matrix product.
//
// Reading order for lowering: this file, plan.h, expressions.h, roots.h, stages.h, fusion.h, then
// lowering.h.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/ir/primitive.h"

namespace reel {

using ExprId = int32_t;
using BufferId = int32_t;

inline constexpr ExprId kNoExpr = -1;

/// The counters of a kernel's loops, as bits.
enum Counter : uint8_t { kRow = 1, kColumn = 2, kStep = 4 };

/// An integer that is linear in its atoms: counters, quotients, remainders and subscripts.
struct Index {
  struct Term {
    friend bool operator==(const Term&, const Term&) = default;

    ExprId atom;
    Dim stride;
  };

  friend bool operator==(const Index&, const Index&) = default;

  Dim offset = 0;
  SmallVector<Term, 3> terms{};  ///< Sorted by atom, with no zero stride.
};

struct Expr {
  enum class Kind : uint8_t {
    // Atoms. They are int64, and not negative wherever they are used.
    counter,    ///< The `Counter` in `bits`, below `extent`.
    quotient,   ///< `index / extent`, both of which fit in `bits` bits.
    remainder,  ///< `index % extent`, likewise.
    subscript,  ///< The integer `operands[0]`, which is known to be below `extent`.

    constant,  ///< The element in `bits`.
    position,  ///< `index`, as an int64.
    load,      ///< `parameter[index]`. Where a guard in `operands[0]` is false, anything.
    apply,     ///< An elementwise `primitive` of `operands`.
    fma,       ///< `operands[0] * operands[1] + operands[2]`, rounded once where that is cheap.
    /// `operands[0]` if it lies from `operands[1]` to `operands[2]`. Otherwise zero, and the call
    /// fails with the check numbered `bits`; of several elements, for the least `index`.
    check,
    row_total,  ///< `operands[0]` combined by `primitive` over the columns of a row.
    fold,       ///< `operands[0]` combined by `primitive` over `extent` values of `kStep`.
    product,    ///< The element of the kernel's contraction.
  };

  friend bool operator==(const Expr&, const Expr&) = default;

  /// Calls `visit` on each expression that this one reads.
  template <class Visit>
  void for_each_operand(Visit visit) const {
    for (const ExprId operand : operands) {
      if (operand != kNoExpr) visit(operand);
    }
    for (const Index::Term& term : index.terms) visit(term.atom);
  }

  Kind kind;
  DType dtype = int64;
  const Primitive* primitive = nullptr;
  std::array<ExprId, 3> operands = {kNoExpr, kNoExpr, kNoExpr};
  Index index{};
  Dim extent = 0;
  uint64_t bits = 0;
  int32_t parameter = 0;
  uint8_t varies = 0;  ///< The counters that it depends on.
};

struct Store {
  int32_t parameter;
  Index index;
  ExprId value;
};

/// `parameter[row / block, column]` is the sum of `value` over that block of rows.
struct BlockSum {
  int32_t parameter;
  ExprId value;
};

/// A batch of matrix products. The kernel's rows run through the batch, and the rows of each.
struct Contraction {
  struct Operand {
    int32_t parameter = 0;
    Dim offset = 0;
  };

  struct Axis {
    Dim size;
    Dim left = 0, right = 0;  ///< The stride of each operand.
  };
  /// The outermost first.
  using Axes = std::vector<Axis>;

  DType dtype = float32;
  Operand left{}, right{};
  Axes batch{};
  Axes rows{}, depth{};  ///< At least one of each.
  Dim column_stride = 1;
  int64_t panel_width = 0;  ///< Unless it is 0, the right operand is the output of a `kPanels`.
};

Dim extent_of(const Contraction::Axes& axes);

/// What a kernel's parameter points to.
struct Argument {
  BufferId buffer;
  Dim offset = 0;  ///< In bytes.
};

struct Kernel {
  const Expr& operator[](ExprId id) const { return exprs[static_cast<size_t>(id)]; }

  Dim rows = 1, columns = 1;
  std::vector<Expr> exprs{};  ///< Each after its operands.
  /// A store may overwrite what was loaded at the same index, so each element's loads come first.
  std::vector<Store> stores{};
  std::vector<BlockSum> block_sums{};
  Dim block = 0;
  std::optional<Contraction> contraction{};
  int32_t parameter_count = 0;
  bool is_alone = false;  ///< One thread runs it, since the others have work of their own.
};

/// What `index` gains with each step of `counter`, not counting divisions and subscripts.
Dim stride_along(const Kernel& kernel, const Index& index, Counter counter);

/// A rough count of the simple instructions that one element of `expr` takes, without its operands.
int cost_of(const Expr& expr);

/// All that decides the kernel's code, so kernels with equal text can share it.
std::string to_string(const Kernel& kernel);

}  // namespace reel
