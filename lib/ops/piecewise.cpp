// Elementwise operations that round, or that choose among formulas.
#include <cmath>
#include <limits>

#include "lib/core/elements.h"
#include "lib/ops/elementwise_family.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/reductions.h"

namespace reel {
namespace {

Tensor whole(const Primitive& rounding, const Tensor& x) {
  return is_floating(x.dtype()) ? bind(rounding, x) : x;
}

double largest_finite(DType dtype) {
  switch (dtype) {
    case float16: return 0x1.ffcp15;
    case bfloat16: return 0x1.fep127;
    case float32: return std::numeric_limits<float>::max();
    default: return std::numeric_limits<double>::max();
  }
}

Tensor close_elements(std::string_view operation, const Tensor& a, const Tensor& b,
                      const CloseOptions& options) {
  const Tensor arguments[] = {a, b};
  require_broadcast(operation, arguments);
  ElementType type = common_type(operation, arguments);
  // float32 would make large integers equal that are not.
  if (!is_floating(type.dtype)) type.dtype = float64;
  const Tensor x = widened(promote_to(operation, a, type));
  const Tensor y = widened(promote_to(operation, b, type));
  const Tensor gap = abs(x - y);
  const Tensor close = (x == y) | (isfinite(gap) & (gap <= abs(y) * options.rtol + options.atol));
  return options.equal_nan ? close | (isnan(x) & isnan(y)) : close;
}

}  // namespace

const Primitive kFloor = elementwise_rules("floor");
const Primitive kCeil = elementwise_rules("ceil");
const Primitive kTrunc = elementwise_rules("trunc");
const Primitive kRound = elementwise_rules("round");

Tensor floor(const Tensor& x) { return whole(kFloor, x); }
Tensor ceil(const Tensor& x) { return whole(kCeil, x); }
Tensor trunc(const Tensor& x) { return whole(kTrunc, x); }
Tensor round(const Tensor& x) { return whole(kRound, x); }

Tensor sign(const Tensor& x) {
  if (x.dtype() == bool_) return x;
  if (is_floating(x.dtype())) return where(x > 0, 1, where(x < 0, -1, abs(x)));
  return is_signed_integer(x.dtype()) ? clip(x, -1, 1) : minimum(x, 1);
}

Tensor lerp(const Tensor& a, const Tensor& b, const Tensor& weight) {
  const Tensor arguments[] = {a, b, weight};
  require_broadcast("lerp", arguments);
  const ElementType type = floating_type(common_type("lerp", arguments));
  const auto wide = [&](const Tensor& x) { return widened(promote_to("lerp", x, type)); };
  const Tensor start = wide(a), end = wide(b), share = wide(weight);
  // Measuring from the nearer end makes both ends exact.
  const Tensor from_start = share < 0.5;
  const Tensor step = where(from_start, share, share - 1) * (end - start);
  return as_dtype(where(from_start, start, end) + step, type.dtype);
}

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options) {
  if (!is_floating(x.dtype())) return x;
  const double largest = largest_finite(x.dtype());
  return where(isnan(x), options.nan,
               where(x == INFINITY, options.posinf.value_or(largest),
                     where(x == -INFINITY, options.neginf.value_or(-largest), x)));
}

Tensor isclose(const Tensor& a, const Tensor& b, const CloseOptions& options) {
  return close_elements("isclose", a, b, options);
}

Tensor allclose(const Tensor& a, const Tensor& b, const CloseOptions& options) {
  return all(close_elements("allclose", a, b, options));
}

}  // namespace reel
