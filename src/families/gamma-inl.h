#if defined(EXPFAM_FAMILIES_GAMMA_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_GAMMA_INL_H
#undef EXPFAM_FAMILIES_GAMMA_INL_H
#else
#define EXPFAM_FAMILIES_GAMMA_INL_H
#endif

#include "expfam/family.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The precision is the shape.
struct Gamma {
  static FamilyFacts facts() {
    return {.name = "gamma",
            .means = {0, kInfinity},
            .has_dispersion = true,
            .links = {"inverse", "log", "identity"},
            .canonical_link = "inverse"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) {
    return 2.0 * deviance_part(mean.value, y) / mean.value;
  }
  static Vec variance(Mean<Vec> mean) { return square(mean.value); }
  static Vec variance_slope(Mean<Vec> mean) { return 2.0 * mean.value; }
  static Vec saturated_log_density(Vec y, Vec shape) {
    return log(shape / y) - log_factorial_rest(shape);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
