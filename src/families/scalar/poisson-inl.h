#if defined(EXPFAM_FAMILIES_SCALAR_POISSON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_POISSON_INL_H
#undef EXPFAM_FAMILIES_SCALAR_POISSON_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_POISSON_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Poisson {
  Vec rate;

  static FamilyFacts facts() {
    return {
        .title = "Poisson", .parameters = {{"rate", Domain::kPositive}}, .space = Space::kIntegers};
  }
  Ends support() const { return {0.0, only(rate > 0.0, kInfinity)}; }
  Vec log_density(Vec x) const { return log_poisson(x, rate); }
  Tail tail(Vec x) const { return gamma_tail(x + 1.0, rate).mirrored(); }
  Vec guess(Level level) const { return guess_count(level, rate, rate, 1.0); }
  Vec draw(Random& random) const { return draw_poisson(rate, random); }
  Vec mean() const { return rate; }
  Vec variance() const { return rate; }

  One statistics(Vec x) const { return {x}; }
  Vec log_base(Vec x) const { return 0.0 - log_factorial(x); }
  One natural() const { return {log(rate)}; }
  Vec log_partition() const { return rate; }
  One expectation() const { return {rate}; }
  One fisher() const { return {rate}; }
  Poisson from_natural(One natural) const { return {exp(natural[0])}; }
  Poisson match(Centred x) const { return {x.mean}; }
  Vec divergence(const Poisson& q) const { return deviance_part(rate, q.rate); }

  static DevianceFacts deviance_facts() {
    return {.name = "poisson",
            .support = DevianceFacts::Support::kCounts,
            .means = {0, kInfinity},
            .links = {"log", "identity", "sqrt"},
            .canonical_link = "log"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) { return 2.0 * deviance_part(y, mean.value); }
  static Vec unit_variance(Mean<Vec> mean) { return mean.value; }
  static Vec variance_slope(Mean<Vec> /*mean*/) { return 1.0; }
  static Vec saturated_log_density(Vec y, Vec /*precision*/) { return -log_factorial_rest(y); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
