#if defined(EXPFAM_FAMILIES_GAUSSIAN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_GAUSSIAN_INL_H
#undef EXPFAM_FAMILIES_GAUSSIAN_INL_H
#else
#define EXPFAM_FAMILIES_GAUSSIAN_INL_H
#endif

#include "expfam/family.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Gaussian {
  static FamilyFacts facts() {
    return {.name = "gaussian",
            .has_dispersion = true,
            .weight_is_precision = true,
            .links = {"identity", "log", "inverse"},
            .canonical_link = "identity"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) { return square(y - mean.value); }
  static Vec variance(Mean<Vec> /*mean*/) { return 1.0; }
  static Vec variance_slope(Mean<Vec> /*mean*/) { return 0.0; }
  static Vec saturated_log_density(Vec /*y*/, Vec precision) {
    return 0.5 * (log(precision) - kLogTwoPi);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
