// In long double, the functions that the C library lacks, by other methods than reel's own.
#pragma once

#include <cmath>
#include <numbers>

namespace reel::exact {

using Real = long double;

inline constexpr Real kPi = std::numbers::pi_v<Real>;

inline Real rsqrt(Real x) { return 1 / std::sqrt(x); }
inline Real sigmoid(Real x) { return 1 / (1 + std::exp(-x)); }
inline Real softplus(Real x) { return x > 100 ? x : std::log1p(std::exp(x)); }

inline Real lgamma(Real x) {
  int sign = 0;
  return lgammal_r(x, &sign);
}

/// Newton's method, from the side on which it cannot overshoot.
inline Real erfinv(Real y) {
  if (y < 0) return -erfinv(-y);
  if (y == 0 || !(y < 1)) return y == 0 ? y : (y == 1 ? INFINITY : NAN);
  Real x = 0;
  for (int step = 0; step < 100; ++step) {
    const Real excess = y < 0.5 ? std::erf(x) - y : (1 - y) - std::erfc(x);
    const Real change = excess * std::exp(x * x) * std::sqrt(kPi) / 2;
    x -= change;
    if (std::abs(change) < 1e-12L * x) break;
  }
  return x;
}

/// cot(pi x), with no error from the whole part of x.
inline Real cot_pi(Real x) { return 1 / std::tan(kPi * std::remainder(x, 1.0L)); }

/// The reflection formula, then the asymptotic series about x - 1/2.
inline Real digamma(Real x) {
  if (x < 0) return x == std::floor(x) ? NAN : digamma(1 - x) - (kPi * cot_pi(x));
  Real steps = 0;
  for (; x < 70; ++x) steps += 1 / x;
  const Real r = 1 / ((x - 0.5L) * (x - 0.5L));
  const Real series =
      r * ((1.0L / 24) - (r * ((7.0L / 960) - (r * ((31.0L / 8064) - (r * 127 / 30720))))));
  return (std::log(x - 0.5L) - steps) + series;
}

/// The third derivative of digamma, in the same way.
inline Real third_polygamma(Real x) {
  if (x < 0) {
    if (x == std::floor(x)) return INFINITY;
    const Real c = cot_pi(x) * cot_pi(x);
    return (std::pow(kPi, 4) * 2 * (1 + c) * (1 + (3 * c))) - third_polygamma(1 - x);
  }
  Real steps = 0;
  for (; x < 500; ++x) steps += 6 / (x * x * x * x);
  const Real t = 1 / (x - 0.5L), r = t * t;
  return steps + (t * r * (2 - (r * (1 - (r * 7 / 8)))));
}

}  // namespace reel::exact
