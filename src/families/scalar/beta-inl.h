#if defined(EXPFAM_FAMILIES_SCALAR_BETA_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_BETA_INL_H
#undef EXPFAM_FAMILIES_SCALAR_BETA_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_BETA_INL_H
#endif

#include "families/scalar/gamma-inl.h"
#include "families/vector/dirichlet.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// Two gammas of one rate, given that their sum is 1. With `total()` for that rate, nothing
/// cancels.
struct Beta {
  Vec alpha;
  Vec beta;

  static FamilyFacts facts() {
    return {.title = "Beta",
            .parameters = {{"alpha", Domain::kPositive}, {"beta", Domain::kPositive}},
            .gap = Gap::kLog};
  }
  Vec total() const { return alpha + beta; }
  Gamma first() const { return {alpha, total()}; }
  Gamma second() const { return {beta, total()}; }

  Ends support() const { return {0.0, 1.0}; }
  Vec log_constant() const {
    return UnitGamma{alpha}.log_constant() + UnitGamma{beta}.log_constant() + log(total()) +
           log_factorial_rest(total());
  }
  Vec log_density(Vec x, Vec constant) const {
    return second().log_density(1.0 - x, first().log_density(x, constant));
  }
  Tail tail(Vec x) const {
    const Held low = Held::of(x, x > 0.0, [&]() HWY_ATTR { return log(x); });
    Tail result = beta_tail(alpha, beta, low.value, 1.0 - x);
    result.log_part += alpha * low.deficit;
    return result;
  }
  /// The logit's first three cumulants, in the Cornish-Fisher expansion.
  Vec guess(Level level) const {
    const Vec a = 1.0 / max(alpha - 0.5, 0.5 * alpha);
    const Vec b = 1.0 / max(beta - 0.5, 0.5 * beta);
    const Vec z = level.normal();
    const Vec logit = (z * sqrt(a + b)) + ((b - a) * (square(z) - 1.0) * (1.0 / 6));
    return b / (b + (a * exp(-logit)));
  }
  Vec draw(Random& random) const { return draw_beta(alpha, beta, random).value; }
  Vec mean() const { return alpha / total(); }
  Vec variance() const { return mean() * (beta / total()) / (total() + 1.0); }
  Vec entropy() const {
    return first().entropy() + second().entropy() - Gamma{total(), total()}.entropy() +
           digamma_gap(total());
  }

  Two statistics(Vec x) const { return {log(x), log1p(-x)}; }
  Two natural() const { return {alpha - 1.0, beta - 1.0}; }
  Vec log_partition() const {
    return log_gamma_rest(alpha) + log_gamma_rest(beta) - log_gamma_rest(total()) -
           (alpha * log1p(beta / alpha)) - (beta * log1p(alpha / beta));
  }
  Two expectation() const { return {-digamma_step(alpha, beta), -digamma_step(beta, alpha)}; }
  Four fisher() const {
    const auto own = [&](Vec shape, Vec other) HWY_ATTR {
      return (other / total() / shape) + (trigamma_gap(shape) - trigamma_gap(total()));
    };
    return {own(alpha, beta), -trigamma(total()), -trigamma(total()), own(beta, alpha)};
  }
  Beta from_natural(Two natural) const { return {natural[0] + 1.0, natural[1] + 1.0}; }
  Two carriers(Vec x) const { return {x, 1.0 - x}; }
  Summary centre(const Vector& expectation) const { return centre_shares(expectation); }
  Beta match(const Summary& shares) const {
    const Vector best = match_shares(shares);
    return {best[0], best[1]};
  }
  Vec divergence(const Beta& q) const {
    return first().divergence(q.first()) + second().divergence(q.second()) -
           shape_divergence(total(), q.total());
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
