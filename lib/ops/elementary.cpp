// The elementary and special functions. In each derivative, x is the input and y the output.
#include <cmath>
#include <numbers>

#include "lib/core/fail.h"
#include "lib/ops/elementwise_family.h"
#include "lib/ops/primitives.h"
#include "lib/ops/rules.h"
#include "reel/ops/elementwise.h"
#include "reel/ops/special.h"

namespace reel {
namespace {

using In = const Tensor&;
using std::numbers::inv_sqrtpi;

/// Unlike the square, the factors do not cancel near 1.
Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

/// Dividing by this gives the origin zero slopes of every order.
Tensor divisor_of(const Tensor& length) { return where(length == 0, INFINITY, length); }

/// `x / (a² + b²)`, with no square that could overflow.
Tensor over_squared_length(const Tensor& x, const Tensor& a, const Tensor& b) {
  const Tensor length = divisor_of(hypot(a, b));
  return x / length / length;
}

}  // namespace

const Primitive kSqrt = unary("sqrt", kKeepsOutputs, [](In, In y) { return 0.5 / y; });
const Primitive kExp = unary("exp", kKeepsOutputs, [](In, In y) { return y; });
const Primitive kExp2 =
    unary("exp2", kKeepsOutputs, [](In, In y) { return y * std::numbers::ln2; });
const Primitive kExpm1 = unary("expm1", kKeepsFirst, [](In x, In) { return exp(x); });
const Primitive kLog = unary("log", kKeepsFirst, [](In x, In) { return 1 / x; });
const Primitive kLog2 =
    unary("log2", kKeepsFirst, [](In x, In) { return std::numbers::log2e / x; });
const Primitive kLog10 =
    unary("log10", kKeepsFirst, [](In x, In) { return std::numbers::log10e / x; });
const Primitive kLog1p = unary("log1p", kKeepsFirst, [](In x, In) { return 1 / (1 + x); });
const Primitive kSigmoid = unary("sigmoid", kKeepsOutputs, [](In, In y) { return y * (1 - y); });
const Primitive kSoftplus = unary("softplus", kKeepsFirst, [](In x, In) { return sigmoid(x); });

const Primitive kSin = unary("sin", kKeepsFirst, [](In x, In) { return cos(x); });
const Primitive kCos = unary("cos", kKeepsFirst, [](In x, In) { return -sin(x); });
const Primitive kTan = unary("tan", kKeepsOutputs, [](In, In y) { return 1 + y * y; });
const Primitive kAsin =
    unary("asin", kKeepsFirst, [](In x, In) { return rsqrt(one_minus_square(x)); });
const Primitive kAcos =
    unary("acos", kKeepsFirst, [](In x, In) { return -rsqrt(one_minus_square(x)); });
const Primitive kAtan = unary("atan", kKeepsFirst, [](In x, In) { return 1 / (1 + x * x); });

const Primitive kAtan2 = binary(
    "atan2", kKeepsInputs, [](In a, In b, In) { return over_squared_length(b, a, b); },
    kKeepsInputs, [](In a, In b, In) { return over_squared_length(-a, a, b); });

const Primitive kHypot = binary(
    "hypot", kKeepsFirst | kKeepsOutputs, [](In a, In, In y) { return a / divisor_of(y); },
    kKeepsSecond | kKeepsOutputs, [](In, In b, In y) { return b / divisor_of(y); });

const Primitive kSinh = unary("sinh", kKeepsFirst, [](In x, In) { return cosh(x); });
const Primitive kCosh = unary("cosh", kKeepsFirst, [](In x, In) { return sinh(x); });
const Primitive kTanh = unary("tanh", kKeepsOutputs, [](In, In y) { return 1 - y * y; });
const Primitive kAsinh = unary("asinh", kKeepsFirst, [](In x, In) { return 1 / hypot(x, 1); });
const Primitive kAcosh =
    unary("acosh", kKeepsFirst, [](In x, In) { return rsqrt(x - 1) * rsqrt(x + 1); });
const Primitive kAtanh =
    unary("atanh", kKeepsFirst, [](In x, In) { return 1 / one_minus_square(x); });

const Primitive kErf =
    unary("erf", kKeepsFirst, [](In x, In) { return 2 * inv_sqrtpi * exp(-x * x); });
const Primitive kErfc =
    unary("erfc", kKeepsFirst, [](In x, In) { return -2 * inv_sqrtpi * exp(-x * x); });
const Primitive kErfinv =
    unary("erfinv", kKeepsOutputs, [](In, In y) { return 0.5 / inv_sqrtpi * exp(y * y); });
const Primitive kLgamma = unary("lgamma", kKeepsFirst, [](In x, In) { return digamma(x); });

const Primitive kPolygamma = binary(
    "polygamma", kKeepsInputs, [](In x, In order, In) { return bind(kPolygamma, x, order + 1); },
    kKeepsNothing, [](In, In, In) { return 0.0; });

Tensor sqrt(const Tensor& x) { return apply(kSqrt, Domain::floats, x); }
Tensor rsqrt(const Tensor& x) { return 1 / sqrt(x); }
Tensor exp(const Tensor& x) { return apply(kExp, Domain::floats, x); }
Tensor exp2(const Tensor& x) { return apply(kExp2, Domain::floats, x); }
Tensor expm1(const Tensor& x) { return apply(kExpm1, Domain::floats, x); }
Tensor log(const Tensor& x) { return apply(kLog, Domain::floats, x); }
Tensor log2(const Tensor& x) { return apply(kLog2, Domain::floats, x); }
Tensor log10(const Tensor& x) { return apply(kLog10, Domain::floats, x); }
Tensor log1p(const Tensor& x) { return apply(kLog1p, Domain::floats, x); }
Tensor sigmoid(const Tensor& x) { return apply(kSigmoid, Domain::floats, x); }
Tensor sin(const Tensor& x) { return apply(kSin, Domain::floats, x); }
Tensor cos(const Tensor& x) { return apply(kCos, Domain::floats, x); }
Tensor tan(const Tensor& x) { return apply(kTan, Domain::floats, x); }
Tensor asin(const Tensor& x) { return apply(kAsin, Domain::floats, x); }
Tensor acos(const Tensor& x) { return apply(kAcos, Domain::floats, x); }
Tensor atan(const Tensor& x) { return apply(kAtan, Domain::floats, x); }
Tensor atan2(const Tensor& y, const Tensor& x) { return apply(kAtan2, Domain::floats, y, x); }
Tensor hypot(const Tensor& a, const Tensor& b) { return apply(kHypot, Domain::floats, a, b); }
Tensor sinh(const Tensor& x) { return apply(kSinh, Domain::floats, x); }
Tensor cosh(const Tensor& x) { return apply(kCosh, Domain::floats, x); }
Tensor tanh(const Tensor& x) { return apply(kTanh, Domain::floats, x); }
Tensor asinh(const Tensor& x) { return apply(kAsinh, Domain::floats, x); }
Tensor acosh(const Tensor& x) { return apply(kAcosh, Domain::floats, x); }
Tensor atanh(const Tensor& x) { return apply(kAtanh, Domain::floats, x); }
Tensor erf(const Tensor& x) { return apply(kErf, Domain::floats, x); }
Tensor erfc(const Tensor& x) { return apply(kErfc, Domain::floats, x); }
Tensor erfinv(const Tensor& x) { return apply(kErfinv, Domain::floats, x); }
Tensor lgamma(const Tensor& x) { return apply(kLgamma, Domain::floats, x); }
Tensor digamma(const Tensor& x) { return polygamma(0, x); }

Tensor polygamma(int order, const Tensor& x) {
  // Every floating dtype holds these orders exactly.
  if (order < 0 || order > 200) fail("polygamma: the order must lie in [0, 200], got {}", order);
  return apply(kPolygamma, Domain::floats, x, order);
}

// Either order of the arguments gives a smooth formula, so choosing between them makes no kink.
Tensor logaddexp(const Tensor& a, const Tensor& b) {
  const Tensor arguments[] = {a, b};
  require_broadcast("logaddexp", arguments);
  const ElementType type = floating_type(common_type("logaddexp", arguments));
  const Tensor x = widened(promote_to("logaddexp", a, type));
  const Tensor y = widened(promote_to("logaddexp", b, type));
  const Tensor x_is_larger = x > y;
  const Tensor larger = where(x_is_larger, x, y), smaller = where(x_is_larger, y, x);
  const Tensor gap = where((x == y) & isinf(x), 0, smaller - larger);
  const Tensor total = larger + bind(kSoftplus, gap);
  // As in `logsumexp`, a sum of nothing has zero gradients.
  return as_dtype(where(total == -INFINITY, -INFINITY, total), type.dtype);
}

}  // namespace reel
