#if defined(EXPFAM_FAMILIES_SCALAR_BETABINOMIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_BETABINOMIAL_INL_H
#undef EXPFAM_FAMILIES_SCALAR_BETABINOMIAL_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_BETABINOMIAL_INL_H
#endif

#include "families/scalar/negbinomial-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// Two negative binomials of one chance, given that their sum is n.
struct BetaBinomial {
  Vec n;
  Vec alpha;
  Vec beta;

  static FamilyFacts facts() {
    return {.title = "BetaBinomial",
            .parameters = {{"n", Domain::kCount, Role::kFixed},
                           {"alpha", Domain::kPositive},
                           {"beta", Domain::kPositive}},
            .space = Space::kIntegers,
            .exponential = false,
            .limit = "binomial"};
  }
  Ends support() const { return {0.0, n}; }
  Vec log_constant() const { return -part(n, alpha + beta); }
  Vec log_density(Vec x, Vec constant) const {
    return part(x, alpha) + part(n - x, beta) + constant;
  }
  Vec guess(Level level) const { return guess_count(level, mean(), variance(), 0.0); }
  /// The odds, which keep the digits of both chances.
  Vec draw_latent(Random& random) const {
    const Mean<Vec> chance = draw_beta(alpha, beta, random);
    return chance.value / chance.complement;
  }
  Vec draw(Random& random, Vec odds) const {
    return draw_binomial(n, {1.0 / (1.0 + (1.0 / odds)), 1.0 / (1.0 + odds)}, random);
  }
  Vec mean() const { return n * alpha / (alpha + beta); }
  Vec variance() const {
    const Vec total = alpha + beta;
    return mean() * (beta / total) * ((total + n) / (total + 1.0));
  }
  BetaBinomial start(const Sample& sample) const {
    const auto [mean, variance] = mean_and_variance(sample);
    const Vec p = mean / n;
    const Vec correlation = ((variance / (mean * (1.0 - p))) - 1.0) / max(n - 1.0, 1.0);
    const Vec total = (1.0 / clamp(correlation, 1e-3 / n, 0.99)) - 1.0;
    return {n, total * p, total * (1.0 - p)};
  }

  /// Any chance would do. With this one the parts are small, and do not cancel.
  HWY_NOINLINE Vec part(Vec count, Vec r) const {
    const NegBinomial one{r, NegBinomial::about(n, alpha + beta).chance};
    return one.log_density(count, one.log_constant());
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
