// The derivatives of the gamma function and distribution, one number at a time.
#pragma once

#include <cmath>
#include <type_traits>

namespace reel::host::REEL_LEVEL {

/// Has the spare digits that sums of terms with either sign need.
template <class T>
using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;

/// The sum of (x + k)^-(order + 1) over all k from 0, for a positive x. For order 0, where it
/// diverges, it is -digamma(x). Terms are added until the Euler-Maclaurin formula gives the rest.
template <class T>
T hurwitz_zeta(int order, T x) {
  // The Bernoulli numbers B2, B4, and so on.
  constexpr long double kBernoulli[] = {1.0L / 6,  -1.0L / 30,     1.0L / 42, -1.0L / 30,
                                        5.0L / 66, -691.0L / 2730, 7.0L / 6,  -3617.0L / 510};
  const auto power = [order](T base) {
    T result = 1;
    for (int i = 0; i < order; ++i) result *= base;
    return result;
  };
  T head = 0;
  for (; x < 14 + (2 * order); x += 1) head += power(1 / x) / x;
  const T inverse = 1 / x;
  T tail = inverse / 2;
  T factor = (order + 1) * inverse * inverse / 2;
  int step = 2;
  for (const long double bernoulli : kBernoulli) {
    tail += static_cast<T>(bernoulli) * factor;
    factor *= inverse * inverse * (order + step) * (order + step + 1) / ((step + 1) * (step + 2));
    step += 2;
  }
  if (order == 0) return (head - std::log(x)) + tail;
  return head + (power(inverse) * ((T{1} / order) + tail));
}

/// The derivative of that order of digamma.
template <class T>
T polygamma(int order, T x) {
  const T sign = order % 2 == 0 ? 1 : -1;
  if (x < 0) {
    if (x == std::floor(x)) return order % 2 == 0 ? NAN : INFINITY;
    const T above = x - std::floor(x), below = std::ceil(x) - x;
    // What the reflection formula adds has period 1, so it is the same at the fraction of x.
    return (polygamma(order, above) - (sign * polygamma(order, below))) +
           (sign * polygamma(order, 1 - x));
  }
  T result = -sign * hurwitz_zeta(order, x);
  for (int i = 2; i <= order; ++i) result *= i;
  return result;
}

/// How fast the quantile `x` of a gamma distribution moves with its shape `alpha`: the series of
/// the distribution function, differentiated term by term and divided by the density.
inline long double gamma_slope(long double alpha, long double x) {
  // The series needs about 10 sqrt(alpha) terms. From here on its limit is off by under 1e-7.
  constexpr long double kLargeShape = 1e5;
  if (alpha > kLargeShape) {
    const long double excess = (x - alpha) / alpha;
    return (excess == 0 ? 1 : std::log1p(excess) / excess * (1 + excess)) + (1 / (6 * alpha));
  }
  long double weight = 1, total = 0;
  long double factor = polygamma(0, alpha) - std::log(x);
  for (int n = 0; x > 0 && (alpha + n < x || weight > 1e-18L * std::abs(total)); ++n) {
    weight *= x / (alpha + n);
    factor += 1 / (alpha + n);
    total += weight * factor;
  }
  return total;
}

}  // namespace reel::host::REEL_LEVEL
