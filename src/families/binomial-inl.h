#if defined(EXPFAM_FAMILIES_BINOMIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_BINOMIAL_INL_H
#undef EXPFAM_FAMILIES_BINOMIAL_INL_H
#else
#define EXPFAM_FAMILIES_BINOMIAL_INL_H
#endif

#include "expfam/family.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// y is the share of successes, and the precision is the number of trials.
struct Binomial {
  static FamilyFacts facts() {
    return {.name = "binomial",
            .support = FamilyFacts::Support::kProportions,
            .means = {0, 1},
            .weight_is_precision = true,
            .links = {"logit", "probit", "cloglog", "cauchit", "log", "identity"},
            .canonical_link = "logit"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) {
    if (all_or_none(y)) return -2.0 * log(select(y == 1.0, mean.value, mean.complement));
    return 2.0 * (deviance_part(y, mean.value) + deviance_part(1.0 - y, mean.complement));
  }
  static Vec variance(Mean<Vec> mean) { return mean.value * mean.complement; }
  static Vec variance_slope(Mean<Vec> mean) { return mean.complement - mean.value; }
  static Vec saturated_log_density(Vec y, Vec trials) {
    if (all_or_none(y)) return 0.0;
    return log_factorial_rest(trials) - log_factorial_rest(trials * y) -
           log_factorial_rest(trials * (1.0 - y));
  }

 private:
  static bool all_or_none(Vec y) { return all((y == 0.0) | (y == 1.0)); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
