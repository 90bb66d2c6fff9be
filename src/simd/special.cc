#include "simd/special.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/special.cc"
#include <hwy/foreach_target.h>

#include "simd/gamma-inl.h"

#ifndef EXPFAM_SIMD_SPECIAL_TABLE
#define EXPFAM_SIMD_SPECIAL_TABLE
namespace expfam {

struct SpecialFunctions {
  double (*exp_excess)(double), (*log_gamma)(double), (*log_gamma_rest)(double);
  double (*digamma_gap)(double), (*trigamma_gap)(double);
  double (*deviance_part)(double, double), (*log_gamma_step)(double, double);
  double (*digamma_step)(double, double), (*shape_divergence)(double, double);
  void (*exp)(std::span<double>), (*log)(std::span<double>);
  void (*log1p)(std::span<double>), (*sin)(std::span<double>), (*sqrt)(std::span<double>);
};

}  // namespace expfam
#endif

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

template <auto kFunction, class... Doubles>
double on_doubles(Doubles... x) {
  return first_lane(kFunction(x...));
}

template <auto kFunction>
HWY_FLATTEN void on_each(std::span<double> x) {
  for_long_lanes(x.size(),
                 [=](Lanes at) HWY_ATTR { at.put(x.data(), kFunction(at.repeating(x.data()))); });
}

Vec root(Vec x) { return sqrt(x); }

const SpecialFunctions* special_functions() {
  static constexpr SpecialFunctions kTable{on_doubles<exp_excess>,
                                           on_doubles<log_gamma>,
                                           on_doubles<log_gamma_rest>,
                                           on_doubles<digamma_gap>,
                                           on_doubles<trigamma_gap>,
                                           on_doubles<deviance_part>,
                                           on_doubles<log_gamma_step>,
                                           on_doubles<digamma_step>,
                                           on_doubles<shape_divergence>,
                                           on_each<exp>,
                                           on_each<log>,
                                           on_each<log1p>,
                                           on_each<sin>,
                                           on_each<root>};
  return &kTable;
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(special_functions);

namespace {
const SpecialFunctions& best() { return *HWY_DYNAMIC_DISPATCH(special_functions)(); }
}  // namespace

double deviance_part(double x, double m) { return best().deviance_part(x, m); }
double exp_excess(double x) { return best().exp_excess(x); }
double log_gamma(double x) { return best().log_gamma(x); }
double log_gamma_rest(double x) { return best().log_gamma_rest(x); }
double log_gamma_step(double x, double step) { return best().log_gamma_step(x, step); }
double digamma_gap(double x) { return best().digamma_gap(x); }
double digamma_step(double x, double step) { return best().digamma_step(x, step); }
double trigamma_gap(double x) { return best().trigamma_gap(x); }
double shape_divergence(double a, double b) { return best().shape_divergence(a, b); }

void exp_each(std::span<double> x) { best().exp(x); }
void log_each(std::span<double> x) { best().log(x); }
void log1p_each(std::span<double> x) { best().log1p(x); }
void sin_each(std::span<double> x) { best().sin(x); }
void sqrt_each(std::span<double> x) { best().sqrt(x); }

}  // namespace expfam
#endif
