#if defined(EXPFAM_FAMILIES_SCALAR_NEGBINOMIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_NEGBINOMIAL_INL_H
#undef EXPFAM_FAMILIES_SCALAR_NEGBINOMIAL_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_NEGBINOMIAL_INL_H
#endif

#include "families/scalar/chance-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The failures before the r-th success.
struct NegBinomial {
  Vec r;
  Chance chance;

  static FamilyFacts facts() {
    return {.title = "NegBinomial",
            .parameters = {{"r", Domain::kPositive, Role::kFixed}, {"p", Domain::kPositiveChance}},
            .space = Space::kIntegers,
            .limit = "poisson"};
  }
  /// The member with that mean.
  static NegBinomial about(Vec mean, Vec r) { return {r, {r / (r + mean), log_ratio(r, mean)}}; }

  Ends support() const { return {0.0, only(!chance.always(), kInfinity)}; }
  Vec log_constant() const { return -log_factorial_rest(r); }
  Vec log_density(Vec x, Vec constant) const {
    return (constant + log_factorial_rest(r + x) - log_factorial_rest(x)) - log1p(x / r) -
           chance.surprise(r, x);
  }
  Tail tail(Vec x) const { return chance.beta(r, x + 1.0); }
  Vec guess(Level level) const {
    return guess_count(level, mean(), variance(), (2.0 / chance.p) - 1.0);
  }
  Vec draw_latent(Random& random) const {
    return draw_gamma(r, random).value() * (chance.q() / chance.p);
  }
  Vec draw(Random& random, Vec rate) const { return draw_poisson(rate, random); }
  Vec mean() const { return r * chance.q() / chance.p; }
  Vec variance() const { return mean() / chance.p; }
  NegBinomial start(const Sample& sample) const {
    const auto [mean, variance] = mean_and_variance(sample);
    return about(mean, mean * mean / std::max(variance - mean, 1e-3 * mean));
  }

  One statistics(Vec x) const { return {x}; }
  Vec log_base(Vec x) const { return log_gamma(r + x) - log_gamma(r) - log_factorial(x); }
  One natural() const { return {chance.log_q()}; }
  Vec log_partition() const { return 0.0 - (r * chance.log_p()); }
  One expectation() const { return {mean()}; }
  One fisher() const { return {variance()}; }
  NegBinomial from_natural(One natural) const {
    const Vec p = -expm1(natural[0]);
    return {r, {p, log(p) - natural[0]}};
  }
  NegBinomial match(Centred x) const { return about(x.mean, r); }
  Vec divergence(const NegBinomial& q) const { return r * chance.divergence(q.chance) / chance.p; }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
