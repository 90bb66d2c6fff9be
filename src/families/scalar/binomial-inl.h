#if defined(EXPFAM_FAMILIES_SCALAR_BINOMIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_BINOMIAL_INL_H
#undef EXPFAM_FAMILIES_SCALAR_BINOMIAL_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_BINOMIAL_INL_H
#endif

#include "families/scalar/chance-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Binomial {
  Vec n;
  Chance chance;

  static FamilyFacts facts() {
    return {.title = "Binomial",
            .parameters = {{"n", Domain::kCount, Role::kFixed}, {"p", Domain::kChance}},
            .space = Space::kIntegers};
  }
  Ends support() const { return {only(chance.always(), n), only(!chance.never(), n)}; }
  Vec log_constant() const { return log_factorial_rest(n); }
  Vec log_density(Vec x, Vec constant) const {
    return (constant - log_factorial_rest(x) - log_factorial_rest(n - x)) -
           chance.surprise(x, n - x);
  }
  Tail tail(Vec x) const { return chance.beta(x + 1.0, n - x).mirrored(); }
  Vec guess(Level level) const {
    return guess_count(level, mean(), variance(), chance.q() - chance.p);
  }
  Vec draw(Random& random) const { return draw_binomial(n, {chance.p, chance.q()}, random); }
  Vec mean() const { return n * chance.p; }
  Vec variance() const { return mean() * chance.q(); }

  One statistics(Vec x) const { return {x}; }
  Vec log_base(Vec x) const { return log_factorial(n) - log_factorial(x) - log_factorial(n - x); }
  One natural() const { return {chance.logit()}; }
  Vec log_partition() const { return 0.0 - times(n, chance.log_q()); }
  One expectation() const { return {mean()}; }
  One fisher() const { return {variance()}; }
  Binomial from_natural(One natural) const { return {n, Chance::from_logit(natural[0])}; }
  Binomial match(Centred x) const { return {n, {x.mean / n}}; }
  Vec divergence(const Binomial& q) const { return times(n, chance.divergence(q.chance)); }

  /// In regression, y is the share of successes, and the precision is the number of trials.
  static DevianceFacts deviance_facts() {
    return {.name = "binomial",
            .support = DevianceFacts::Support::kProportions,
            .means = {0, 1},
            .weight_is_precision = true,
            .links = {"logit", "probit", "cloglog", "cauchit", "log", "identity"},
            .canonical_link = "logit"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) {
    if (all_or_none(y)) return -2.0 * log(select(y == 1.0, mean.value, mean.complement));
    return 2.0 * (deviance_part(y, mean.value) + deviance_part(1.0 - y, mean.complement));
  }
  static Vec unit_variance(Mean<Vec> mean) { return mean.value * mean.complement; }
  static Vec variance_slope(Mean<Vec> mean) { return mean.complement - mean.value; }
  static Vec saturated_log_density(Vec y, Vec trials) {
    if (all_or_none(y)) return 0.0;
    return log_factorial_rest(trials) - log_factorial_rest(trials * y) -
           log_factorial_rest(trials * (1.0 - y));
  }
  static bool all_or_none(Vec y) { return all((y == 0.0) | (y == 1.0)); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
