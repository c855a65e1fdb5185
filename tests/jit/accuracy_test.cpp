// The elementary functions that compiled code computes inline.
#include <bit>
#include <cfloat>
#include <cmath>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

struct Elementary {
  const char* name;
  Tensor (*ours)(const Tensor&);
  double (*exact)(double);
};

/// Bit patterns of every exponent and sign, and the neighbours of each special value.
std::vector<float> sweep() {
  std::vector<float> inputs;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 8191) {
    inputs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  for (const float special : {0.0F, 1.0F, FLT_TRUE_MIN, FLT_MIN, FLT_MAX, INFINITY, NAN,
                              std::log(FLT_MAX), std::log(FLT_MIN), std::log(FLT_TRUE_MIN)}) {
    for (const float x :
         {std::nextafter(special, -INFINITY), special, std::nextafter(special, INFINITY)}) {
      inputs.insert(inputs.end(), {x, -x});
    }
  }
  return inputs;
}

double ulps_between(float result, double truth) {
  if (std::isnan(truth) || std::isnan(result)) {
    return std::isnan(truth) == std::isnan(result) ? 0 : INFINITY;
  }
  if (std::signbit(result) != std::signbit(truth)) return INFINITY;
  if (result == static_cast<float>(truth)) return 0;
  if (truth == 0 || std::isinf(truth)) return INFINITY;
  const int exponent = std::max(std::ilogb(truth), FLT_MIN_EXP - 1);
  return std::ldexp(std::abs(result - truth), FLT_MANT_DIG - 1 - exponent);
}

TEST_CASE("compiled float32 functions are within 4 ulp over their whole range") {
  const std::vector<float> inputs = sweep();
  for (const auto& [name, ours, exact] : std::initializer_list<Elementary>{
           {"exp", exp, std::exp},
           {"log", log, std::log},
           {"tanh", tanh, std::tanh},
           {"sigmoid", sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
           {"log1p", log1p, std::log1p},
           {"softplus", softplus, [](double x) { return x > 99 ? x : std::log1p(std::exp(x)); }},
           {"erf", erf, std::erf},
           {"erfc", erfc, std::erfc},
           {"sin", sin, std::sin},
           {"cos", cos, std::cos}}) {
    const std::vector<float> results = function(ours)(from_vector(inputs)).to_vector<float>();
    double worst = 0;
    size_t where = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const double error = ulps_between(results[i], exact(inputs[i]));
      if (error <= worst) continue;
      worst = error;
      where = i;
    }
    INFO(name << " of " << std::hexfloat << inputs[where] << " is " << results[where]);
    CHECK(worst <= 4);
  }
}

}  // namespace
}  // namespace reel
