// The elementary and special functions. Eigen's own are wrong at the ends of their ranges.
#include <cmath>
#include <numbers>

#include "backends/cpu/eigen/loops/gamma.h"
#include "backends/cpu/eigen/loops/table.h"
#include "lib/ops/gamma_draw.h"
#include "lib/ops/primitives.h"

namespace reel::host::REEL_LEVEL {
namespace {

constexpr int64_t kScalarSeries = 8 * kCostly;

template <class V>
using Lane = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

/// Winitzki's approximation, which is good to three digits, and then Halley's method.
template <class V>
V inverse_erf(V y) {
  using T = Lane<V>;
  constexpr auto kFit = T{0.147};
  constexpr auto kSlopeAtZero = T{0.5 / std::numbers::inv_sqrtpi};
  const auto sqrt = REEL_SLEEF(sqrt, u05);
  const V size = y < 0 ? -y : y;
  const V depth = -REEL_SLEEF(log, u10)((1 - size) * (1 + size));
  const V offset = (2 * std::numbers::inv_pi_v<T> / kFit) - (depth / 2);
  const V guess = sqrt(sqrt((offset * offset) + (depth / kFit)) - offset);
  V x = size < T{0.125} ? size * kSlopeAtZero : guess;
  for (int step = 0; step < (sizeof(T) == 4 ? 2 : 3); ++step) {
    // Near 1, only the complements have digits left to compare.
    const V excess =
        size < T{0.5} ? REEL_SLEEF(erf, u10)(x) - size : (1 - size) - REEL_SLEEF(erfc, u15)(x);
    const V newton = excess * kSlopeAtZero * REEL_SLEEF(exp, u10)(x * x);
    x -= newton / (1 + (x * newton));
  }
  x = size == 1 ? T{INFINITY} : x;
  return y == 0 ? y : (y < 0 ? -x : x);
}

/// SLEEF's has only absolute accuracy below 0, and overflows early.
template <class V>
V log_gamma(V x) {
  V result = REEL_SLEEF(lgamma, u10)(x);
  for (size_t lane = 0; lane < sizeof(V) / sizeof(x[0]); ++lane) {
    if (x[lane] > 0 && __builtin_isfinite(result[lane])) continue;
    int sign = 0;
    result[lane] = static_cast<Lane<V>>(sizeof(x[0]) == 4 ? lgamma_r(x[lane], &sign)
                                                          : lgammal_r(x[lane], &sign));
  }
  return result;
}

void add_exponentials(Table& table) {
  table.vectors(kExp, [](auto x) {
    // In float32 it overflows exactly where it must.
    if constexpr (sizeof(x[0]) == 4) return REEL_SLEEF(exp, u10)(x);
    return REEL_SLEEF_TO_THE_END(exp, u10)(x);
  });
  table.vectors(kExp2, REEL_SLEEF(exp2, u10));
  table.vectors(kExpm1, REEL_SLEEF_TO_THE_END(expm1, u10));
  table.vectors(kPow, REEL_SLEEF_TO_THE_END(pow, u10));
  table.vectors(kLog, REEL_SLEEF(log, u10));
  table.vectors(kLog2, REEL_SLEEF(log2, u10));
  table.vectors(kLog10, REEL_SLEEF(log10, u10));
  table.vectors(kLog1p, REEL_SLEEF_TO_THE_END(log1p, u10));
  // In these two the exponential never overflows, so tiny results keep their accuracy.
  table.vectors(kSigmoid, [](auto x) {
    const auto small = REEL_SLEEF(exp, u10)(x < 0 ? x : -x);
    return (x < 0 ? small : 1) / (1 + small);
  });
  table.vectors(kSoftplus, [](auto x) {
    return (x < 0 ? 0 : x) + REEL_SLEEF(log1p, u10)(REEL_SLEEF(exp, u10)(x < 0 ? x : -x));
  });
}

void add_trigonometry(Table& table) {
  table.vectors(kSin, REEL_SLEEF(sin, u10));
  table.vectors(kCos, REEL_SLEEF(cos, u10));
  table.vectors(kTan, REEL_SLEEF(tan, u10));
  table.vectors(kAsin, REEL_SLEEF(asin, u35));
  table.vectors(kAcos, REEL_SLEEF(acos, u35));
  table.vectors(kAtan, REEL_SLEEF(atan, u35));
  table.vectors(kAtan2, REEL_SLEEF(atan2, u35));
  table.vectors(kHypot, REEL_SLEEF(hypot, u35));
  table.vectors(kSinh, REEL_SLEEF_TO_THE_END(sinh, u10));
  table.vectors(kCosh, REEL_SLEEF_TO_THE_END(cosh, u10));
  table.vectors(kTanh, REEL_SLEEF(tanh, u35));
  table.vectors(kAsinh, REEL_SLEEF_TO_THE_END(asinh, u10));
  table.vectors(kAcosh, REEL_SLEEF_TO_THE_END(acosh, u10));
  table.vectors(kAtanh, REEL_SLEEF(atanh, u10));
}

void add_special_functions(Table& table) {
  table.vectors(kErf, REEL_SLEEF(erf, u10));
  table.vectors(kErfc, REEL_SLEEF(erfc, u15));
  table.vectors(kErfinv, [](auto y) { return inverse_erf(y); });
  table.vectors(kLgamma, [](auto x) { return log_gamma(x); });
  table.elements<Floats>(
      kPolygamma,
      []<class T>(T x, T order) { return polygamma<Wider<T>>(static_cast<int>(order), x); },
      kScalarSeries);
  table.elements<Types<double>>(kGammaDraw, [](double /*alpha*/, double draw) { return draw; });
  table.elements<Types<double>>(
      kGammaSlope, [](double alpha, double draw) { return gamma_slope(alpha, draw); },
      kScalarSeries);
}

}  // namespace

void add_elementary_loops(Loops& loops) {
  Table table(loops);
  add_exponentials(table);
  add_trigonometry(table);
  add_special_functions(table);
}

}  // namespace reel::host::REEL_LEVEL
