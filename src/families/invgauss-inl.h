#if defined(EXPFAM_FAMILIES_INVGAUSS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_INVGAUSS_INL_H
#undef EXPFAM_FAMILIES_INVGAUSS_INL_H
#else
#define EXPFAM_FAMILIES_INVGAUSS_INL_H
#endif

#include "expfam/family.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The inverse Gaussian. The precision is its shape.
struct InvGauss {
  static FamilyFacts facts() {
    return {.name = "invgauss",
            .means = {0, kInfinity},
            .has_dispersion = true,
            .links = {"inverse-square", "log", "inverse", "identity"},
            .canonical_link = "inverse-square"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) {
    return square(y - mean.value) / (y * square(mean.value));
  }
  static Vec variance(Mean<Vec> mean) { return mean.value * square(mean.value); }
  static Vec variance_slope(Mean<Vec> mean) { return 3.0 * square(mean.value); }
  static Vec saturated_log_density(Vec y, Vec shape) {
    return 0.5 * (log(shape / (y * square(y))) - kLogTwoPi);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
