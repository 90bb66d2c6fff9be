#if defined(EXPFAM_FAMILIES_SCALAR_NORMAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_NORMAL_INL_H
#undef EXPFAM_FAMILIES_SCALAR_NORMAL_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_NORMAL_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Normal {
  Vec location;
  Vec sd;

  static FamilyFacts facts() {
    return {.title = "Normal",
            .parameters = {{"mean", Domain::kReal, Role::kLocation}, {"sd", Domain::kPositive}},
            .gap = Gap::kSquare};
  }
  Ends support() const { return {}; }
  Vec log_constant() const { return (-0.5 * kLogTwoPi) - log(sd); }
  Vec log_density(Vec x, Vec constant) const {
    return constant - (0.5 * square((x - location) / sd));
  }
  Tail tail(Vec x) const { return normal_tail((x - location) / sd); }
  Vec quantile(Level level) const { return mul_add(sd, level.normal(), location); }
  Vec draw(Random& random) const { return mul_add(sd, random.normal(0), location); }
  Vec mean() const { return location; }
  Vec variance() const { return square(sd); }
  Vec entropy() const { return 0.5 - log_constant(); }

  Two statistics(Vec x) const { return {x, square(x)}; }
  Two natural() const { return {location / sd / sd, -0.5 / variance()}; }
  Vec log_partition() const { return -log_density(0.0, log_constant()); }
  Two expectation() const { return {location, square(location) + variance()}; }
  Four fisher() const {
    const Vec cross = 2.0 * location * variance();
    return {variance(), cross, cross, 2.0 * (square(variance()) + (location * cross))};
  }
  Normal from_natural(Two natural) const {
    return {-0.5 * natural[0] / natural[1], sqrt(-0.5 / natural[1])};
  }
  One carriers(Vec x) const { return {x}; }
  Centred centre(Two expectation) const {
    return {expectation[0], expectation[1] - square(expectation[0])};
  }
  Normal match(Centred x) const { return {x.mean, sqrt(x.gap)}; }
  Two sampling_variance() const { return {variance(), 0.5 * variance()}; }
  Vec divergence(const Normal& q) const {
    return (0.5 * (square((location - q.location) / q.sd) + square((sd - q.sd) / q.sd))) +
           ratio_excess(sd, q.sd);
  }

  static DevianceFacts deviance_facts() {
    return {.name = "gaussian",
            .has_dispersion = true,
            .weight_is_precision = true,
            .links = {"identity", "log", "inverse"},
            .canonical_link = "identity"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) { return square(y - mean.value); }
  static Vec unit_variance(Mean<Vec> /*mean*/) { return 1.0; }
  static Vec variance_slope(Mean<Vec> /*mean*/) { return 0.0; }
  static Vec saturated_log_density(Vec /*y*/, Vec precision) {
    return 0.5 * (log(precision) - kLogTwoPi);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
