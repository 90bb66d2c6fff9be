#if defined(EXPFAM_FAMILIES_SCALAR_RAYLEIGH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_RAYLEIGH_INL_H
#undef EXPFAM_FAMILIES_SCALAR_RAYLEIGH_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_RAYLEIGH_INL_H
#endif

#include "families/scalar/exponential-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Rayleigh {
  Vec scale;

  static FamilyFacts facts() {
    return {.title = "Rayleigh", .parameters = {{"scale", Domain::kPositive}}};
  }
  Vec hazard(Vec x) const { return 0.5 * square(x / scale); }

  Ends support() const { return {0.0}; }
  Vec log_constant() const { return -log(scale); }
  Vec log_density(Vec x, Vec constant) const { return constant + log_ratio(x, scale) - hazard(x); }
  Tail tail(Vec x) const {
    return hazard_tail(hazard(x), [&]() HWY_ATTR { return (2.0 * log_ratio(x, scale)) - kLogTwo; });
  }
  Vec quantile(Level level) const { return scale * sqrt(2.0 * level.exponential()); }
  Vec mean() const { return scale * std::sqrt(kPi / 2); }
  Vec variance() const { return square(scale) * (2 - (kPi / 2)); }
  Vec entropy() const { return log(scale) + (1 + (0.5 * (kEuler - kLogTwo))); }

  One statistics(Vec x) const { return {square(x)}; }
  Vec log_base(Vec x) const { return log(x); }
  One natural() const { return {-0.5 / square(scale)}; }
  Vec log_partition() const { return 2.0 * log(scale); }
  One expectation() const { return {2.0 * square(scale)}; }
  One fisher() const { return {square(expectation()[0])}; }
  Rayleigh from_natural(One natural) const { return {sqrt(-0.5 / natural[0])}; }
  Rayleigh match(Centred squares) const { return {sqrt(0.5 * squares.mean)}; }
  Vec divergence(const Rayleigh& q) const { return exp_excess(2.0 * log_ratio(scale, q.scale)); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
