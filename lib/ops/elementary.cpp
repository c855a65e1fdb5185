// The elementary functions. In each derivative, x is the input and y the output.
#include <numbers>

#include "lib/ops/elementwise_family.h"
#include "lib/ops/primitives.h"
#include "reel/ops/elementwise.h"

namespace reel {
namespace {

using In = const Tensor&;

}  // namespace

const Primitive kSqrt = unary("sqrt", kKeepsOutputs, [](In, In y) { return 0.5 / y; });
const Primitive kExp = unary("exp", kKeepsOutputs, [](In, In y) { return y; });
const Primitive kLog = unary("log", kKeepsFirst, [](In x, In) { return 1 / x; });
const Primitive kTanh = unary("tanh", kKeepsOutputs, [](In, In y) { return 1 - y * y; });
const Primitive kSigmoid = unary("sigmoid", kKeepsOutputs, [](In, In y) { return y * (1 - y); });
const Primitive kSin = unary("sin", kKeepsFirst, [](In x, In) { return cos(x); });
const Primitive kCos = unary("cos", kKeepsFirst, [](In x, In) { return -sin(x); });

const Primitive kErf =
    unary("erf", kKeepsFirst, [](In x, In) { return 2 * std::numbers::inv_sqrtpi * exp(-x * x); });

Tensor sqrt(const Tensor& x) { return apply(kSqrt, Domain::floats, x); }
Tensor rsqrt(const Tensor& x) { return 1 / sqrt(x); }
Tensor exp(const Tensor& x) { return apply(kExp, Domain::floats, x); }
Tensor log(const Tensor& x) { return apply(kLog, Domain::floats, x); }
Tensor tanh(const Tensor& x) { return apply(kTanh, Domain::floats, x); }
Tensor sigmoid(const Tensor& x) { return apply(kSigmoid, Domain::floats, x); }
Tensor sin(const Tensor& x) { return apply(kSin, Domain::floats, x); }
Tensor cos(const Tensor& x) { return apply(kCos, Domain::floats, x); }
Tensor erf(const Tensor& x) { return apply(kErf, Domain::floats, x); }

}  // namespace reel
