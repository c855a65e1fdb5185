#include "jit/lower/tidy.h"

#include <algorithm>
#include <utility>

#include "jit/lower/expressions.h"

namespace reel {
namespace {

using Kind = Expr::Kind;

/// Whether all rows can be one long row, which needs one tail in all and none for each row.
bool can_join_rows(const Kernel& kernel) {
  if (kernel.rows == 1 || kernel.contraction || !kernel.block_sums.empty()) return false;
  const auto runs_on = [&](const Index& index) {
    return stride_along(kernel, index, kRow) ==
           stride_along(kernel, index, kColumn) * kernel.columns;
  };
  return std::ranges::all_of(kernel.stores, runs_on, &Store::index) &&
         std::ranges::all_of(kernel.exprs, [&](const Expr& expr) {
           return expr.kind != Kind::row_total && runs_on(expr.index);
         });
}

std::vector<bool> find_live(const Kernel& kernel) {
  std::vector<bool> live(kernel.exprs.size());
  for (const Store& store : kernel.stores) {
    live[store.value] = true;
    for (const Index::Term& term : store.index.terms) live[term.atom] = true;
  }
  for (const BlockSum& sum : kernel.block_sums) live[sum.value] = true;
  for (size_t id = live.size(); id-- > 0;) {
    if (live[id]) kernel.exprs[id].for_each_operand([&](ExprId operand) { live[operand] = true; });
  }
  return live;
}

/// Keeps the live expressions, and with `join_rows` makes all rows one.
void compact(Kernel& kernel, bool join_rows) {
  const std::vector<bool> live = find_live(kernel);
  if (join_rows) kernel.columns *= std::exchange(kernel.rows, 1);
  Expressions kept;
  std::vector<ExprId> renamed(kernel.exprs.size(), kNoExpr);
  const auto rename = [&](Index& index) {
    Index result{index.offset};
    for (const auto& [atom, stride] : index.terms) {
      if (renamed[atom] != kNoExpr) result = result + Index{0, {{renamed[atom], stride}}};
    }
    index = result;
  };
  for (size_t id = 0; id < live.size(); ++id) {
    Expr expr = kernel.exprs[id];
    const bool is_counter = expr.kind == Kind::counter;
    if (!live[id] || (join_rows && is_counter && expr.bits == kRow)) continue;
    if (is_counter && expr.bits == kColumn) expr.extent = kernel.columns;
    for (ExprId& operand : expr.operands) operand = operand == kNoExpr ? kNoExpr : renamed[operand];
    rename(expr.index);
    renamed[id] = kept.add(std::move(expr));
  }
  for (Store& store : kernel.stores) {
    store.value = renamed[store.value];
    rename(store.index);
  }
  for (BlockSum& sum : kernel.block_sums) sum.value = renamed[sum.value];
  kernel.exprs = std::move(kept).release();
}

std::vector<Argument> number_parameters(Kernel& kernel) {
  std::vector<Argument> arguments;
  const auto number = [&](int32_t& parameter, Dim& offset, DType dtype) {
    const auto place =
        std::ranges::find(arguments, parameter, &Argument::buffer) - arguments.begin();
    if (place == std::ssize(arguments)) arguments.push_back({parameter, offset * size_of(dtype)});
    offset -= arguments[place].offset / size_of(dtype);
    parameter = static_cast<int32_t>(place);
  };
  if (std::optional<Contraction>& product = kernel.contraction) {
    number(product->left.parameter, product->left.offset, product->dtype);
    number(product->right.parameter, product->right.offset, product->dtype);
  }
  for (Expr& expr : kernel.exprs) {
    if (expr.kind == Kind::load) number(expr.parameter, expr.index.offset, expr.dtype);
  }
  for (Store& store : kernel.stores)
    number(store.parameter, store.index.offset, kernel[store.value].dtype);
  for (BlockSum& sum : kernel.block_sums) {
    Dim start = 0;
    number(sum.parameter, start, kernel[sum.value].dtype);
  }
  kernel.parameter_count = static_cast<int32_t>(arguments.size());
  return arguments;
}

}  // namespace

std::vector<Argument> tidy(Kernel& kernel) {
  compact(kernel, false);
  if (can_join_rows(kernel)) compact(kernel, true);
  return number_parameters(kernel);
}

}  // namespace reel
