#if defined(EXPFAM_FAMILIES_POISSON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_POISSON_INL_H
#undef EXPFAM_FAMILIES_POISSON_INL_H
#else
#define EXPFAM_FAMILIES_POISSON_INL_H
#endif

#include "expfam/family.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Poisson {
  static FamilyFacts facts() {
    return {.name = "poisson",
            .support = FamilyFacts::Support::kCounts,
            .means = {0, kInfinity},
            .links = {"log", "identity", "sqrt"},
            .canonical_link = "log"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) { return 2.0 * deviance_part(y, mean.value); }
  static Vec variance(Mean<Vec> mean) { return mean.value; }
  static Vec variance_slope(Mean<Vec> /*mean*/) { return 1.0; }
  static Vec saturated_log_density(Vec y, Vec /*precision*/) { return -log_factorial_rest(y); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
