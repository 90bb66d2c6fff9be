#if defined(EXPFAM_FAMILIES_SCALAR_INVGAUSS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_INVGAUSS_INL_H
#undef EXPFAM_FAMILIES_SCALAR_INVGAUSS_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_INVGAUSS_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The inverse Gaussian (Chhikara and Folks 1989, "The Inverse Gaussian Distribution").
struct InvGauss {
  Vec mu;
  Vec shape;

  static FamilyFacts facts() {
    return {.title = "InvGauss",
            .parameters = {{"mean", Domain::kPositive}, {"shape", Domain::kPositive}},
            .gap = Gap::kReciprocal};
  }
  /// The signed root of the deviance, which is nearly normal; and the x at which it is z.
  Vec score(Vec x) const { return sqrt(shape) / sqrt(x) * ((x - mu) / mu); }
  Vec at_score(Vec z) const {
    const Vec half = 0.5 * abs(z) * sqrt(mu / shape);
    const Vec ratio = square(half + sqrt(1.0 + square(half)));
    return select(z < 0.0, mu / ratio, mu * ratio);
  }

  Ends support() const { return {0.0}; }
  Vec log_constant() const { return 0.5 * (log(shape) - kLogTwoPi); }
  Vec log_density(Vec x, Vec constant) const {
    return select(x > 0.0, constant - (1.5 * log(x)) - (0.5 * square(score(x))), -kInfinity);
  }
  Tail tail(Vec x) const {
    const Vec z = score(x);
    const Vec step = 2.0 * sqrt(shape) / sqrt(x);
    const Mask upper = z > -0.02;  // below this, the upper tail is over 0.015
    const Vec ratio =
        select(upper, mills_ratio_fall(z, step), mills_ratio(-z) + mills_ratio(z + step));
    return {-0.5 * (square(z) + kLogTwoPi), ratio, upper};
  }
  Vec guess(Level level) const {
    return at_score(level.normal() - (0.5 / sqrt((shape / mu) + 0.5)));
  }
  /// Michael, Schucany and Haas (1976), "Generating random variates using transformations with
  /// multiple roots".
  Vec draw(Random& random) const {
    const Vec low = at_score(-abs(random.normal(0)));
    return select(random.uniform(1) * (mu + low) < mu, low, mu * (mu / low));
  }
  Vec mean() const { return mu; }
  Vec variance() const { return square(mu) * (mu / shape); }
  Vec entropy() const {
    return 0.5 - log_constant() + (1.5 * (log(mu) - scaled_exponential_integral(2.0 * shape / mu)));
  }

  Two statistics(Vec x) const { return {x, 1.0 / x}; }
  Vec log_base(Vec x) const { return -1.5 * log(x); }
  Two natural() const { return {-0.5 * shape / square(mu), -0.5 * shape}; }
  Vec log_partition() const { return -(shape / mu) - log_constant(); }
  Two expectation() const { return {mu, (1.0 / mu) + (1.0 / shape)}; }
  Four fisher() const {
    return {variance(), -mu / shape, -mu / shape, ((1.0 / mu) + (2.0 / shape)) / shape};
  }
  InvGauss from_natural(Two natural) const {
    return {sqrt(natural[1] / natural[0]), -2.0 * natural[1]};
  }
  One carriers(Vec x) const { return {x}; }
  Centred centre(Two expectation) const {
    return {expectation[0], expectation[1] - (1.0 / expectation[0])};
  }
  InvGauss match(Centred x) const { return {x.mean, 1.0 / x.gap}; }
  Vec divergence(const InvGauss& q) const {
    return 0.5 * (ratio_excess(q.shape, shape) + square(q.score(mu)));
  }

  /// In regression, the precision is the shape.
  static DevianceFacts deviance_facts() {
    return {.name = "invgauss",
            .means = {0, kInfinity},
            .has_dispersion = true,
            .links = {"inverse-square", "log", "inverse", "identity"},
            .canonical_link = "inverse-square"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) {
    return square(y - mean.value) / (y * square(mean.value));
  }
  static Vec unit_variance(Mean<Vec> mean) { return mean.value * square(mean.value); }
  static Vec variance_slope(Mean<Vec> mean) { return 3.0 * square(mean.value); }
  static Vec saturated_log_density(Vec y, Vec precision) {
    return 0.5 * (log(precision / (y * square(y))) - kLogTwoPi);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
