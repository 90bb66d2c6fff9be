// Evaluates a special function on each instruction set, for accuracy.py.
//
// Each line of the input is a function's name and three numbers; that of the output, its values.

#include <cstdio>
#include <iostream>
#include <map>
#include <string>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "../bench/special.cc"
#include <hwy/foreach_target.h>

#include "simd/bessel-inl.h"
#include "simd/incomplete-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

Vec smaller(const Tail& tail) {
  return min(tail.on_side(everywhere(false)), tail.on_side(everywhere(true)));
}

double value_of(const std::string& name, double x, double y, double z) {
  static const std::map<std::string, Vec (*)(Vec)> kUnary{
      {"exp", exp},
      {"expm1", expm1},
      {"exp_excess", exp_excess},
      {"log", log},
      {"log1p", log1p},
      {"log_excess", log_excess},
      {"sin", sin},
      {"atan", atan},
      {"log_gamma", log_gamma},
      {"log_factorial_rest", log_factorial_rest},
      {"stirling_error", stirling_error},
      {"digamma_gap", digamma_gap},
      {"trigamma_gap", trigamma_gap},
      {"inverse_digamma_gap", inverse_digamma_gap},
      {"inverse_digamma", inverse_digamma},
      {"mills_ratio", mills_ratio},
      {"normal_depth", normal_depth},
      {"log_scaled_bessel", log_scaled_bessel},
      {"bessel_shortfall", bessel_shortfall},
      {"scaled_exponential_integral", scaled_exponential_integral}};
  static const std::map<std::string, Vec (*)(Vec, Vec)> kBinary{
      {"log_ratio", log_ratio},
      {"deviance_part", deviance_part},
      {"digamma_step", digamma_step},
      {"log_gamma_step", log_gamma_step},
      {"shape_divergence", shape_divergence},
      {"mills_ratio_fall", mills_ratio_fall}};
  if (name == "gamma_tail") return first_lane(smaller(gamma_tail(x, y)));
  if (name == "beta_tail") return first_lane(smaller(beta_tail(x, y, z, 1 - z)));
  if (name == "small_turn") return first_lane(small_turn(x).sine);
  return first_lane(kBinary.contains(name) ? kBinary.at(name)(x, y) : kUnary.at(name)(x));
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(value_of);

void print_values(const std::string& name, double x, double y, double z) {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    std::printf("%.17g ", HWY_DYNAMIC_DISPATCH(value_of)(name, x, y, z));
  }
  std::puts("");
}

}  // namespace expfam

int main() try {
  std::string name;
  for (double x = 0, y = 0, z = 0; std::cin >> name >> x >> y >> z;)
    expfam::print_values(name, x, y, z);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
#endif
