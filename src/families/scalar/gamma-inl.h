#if defined(EXPFAM_FAMILIES_SCALAR_GAMMA_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_GAMMA_INL_H
#undef EXPFAM_FAMILIES_SCALAR_GAMMA_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_GAMMA_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The gamma of rate 1, at a point that may have underflowed.
struct UnitGamma {
  Vec shape;

  Vec log_constant() const {
    const Vec rest = log_factorial_rest(max(shape - 1.0, 0.0));
    return any(shape < 1.0) ? -select(shape < 1.0, log_gamma(shape), rest) : -rest;
  }
  /// From a shape of 1 on, the density is the Poisson probability of shape - 1.
  Vec log_kernel(Held z) const {
    const Vec power = shape - 1.0;
    const Vec kernel = (power * z.deficit) - deviance_part(max(power, 0.0), z.value);
    return any(power < 0.0) ? kernel + only(power < 0.0, power * log(z.value)) : kernel;
  }
  Tail tail(Held z) const {
    Tail result = gamma_tail(shape, z.value);
    result.log_part += shape * z.deficit;
    return result;
  }
  /// By Wilson and Hilferty's cube, or by the power that the lower tail begins with.
  HWY_NOINLINE Vec guess(Level level) const {
    const Vec spread = (1.0 / 9) / shape;
    const Vec root = 1.0 - spread + (level.normal() * sqrt(spread));
    const Vec cube = shape * root * square(root);
    const Mask near_zero = cube < 0.3 + (0.1 * shape);
    if (!any(near_zero)) return cube;
    const Vec power = exp((log_factorial(shape) - level.mirrored().exponential()) / shape);
    return select(near_zero, max(cube, power * (1.0 + (power / (shape + 1.0)))), cube);
  }
};

struct Gamma {
  Vec shape;
  Vec rate;

  static FamilyFacts facts() {
    return {.title = "Gamma",
            .parameters = {{"shape", Domain::kPositive},
                           {"rate", Domain::kPositive, Role::kPlain, "scale"}},
            .gap = Gap::kLog};
  }
  UnitGamma unit() const { return {shape}; }
  Held scaled(Vec x) const {
    return Held::of(rate * x, x > 0.0, [&]() HWY_ATTR { return log(rate) + log(x); });
  }

  Ends support() const { return {0.0}; }
  Vec log_constant() const { return unit().log_constant() + log(rate); }
  Vec log_density(Vec x, Vec constant) const { return constant + unit().log_kernel(scaled(x)); }
  Tail tail(Vec x) const { return unit().tail(scaled(x)); }
  Vec guess(Level level) const { return unit().guess(level) / rate; }
  Vec draw(Random& random) const { return draw_gamma(shape, random).value() / rate; }
  Vec mean() const { return shape / rate; }
  Vec variance() const { return mean() / rate; }
  Vec entropy() const {
    return log_factorial_rest(shape) - log(rate) + ((shape - 1.0) * digamma_gap(shape));
  }

  Two statistics(Vec x) const { return {log(x), x}; }
  Two natural() const { return {shape - 1.0, -rate}; }
  Vec log_partition() const { return log_gamma(shape) - (shape * log(rate)); }
  Two expectation() const { return {log_ratio(shape, rate) - digamma_gap(shape), mean()}; }
  Four fisher() const { return {trigamma(shape), 1.0 / rate, 1.0 / rate, variance()}; }
  Gamma from_natural(Two natural) const { return {natural[0] + 1.0, -natural[1]}; }
  One carriers(Vec x) const { return {x}; }
  Centred centre(Two expectation) const {
    return {expectation[1], log(expectation[1]) - expectation[0]};
  }
  Gamma match(Centred x) const {
    const Vec best = inverse_digamma_gap(x.gap);
    return {best, best / x.mean};
  }
  Vec divergence(const Gamma& q) const {
    return (q.shape * ratio_excess(mean(), q.mean())) + shape_divergence(shape, q.shape);
  }

  /// In regression, the precision is the shape.
  static DevianceFacts deviance_facts() {
    return {.name = "gamma",
            .means = {0, kInfinity},
            .has_dispersion = true,
            .links = {"inverse", "log", "identity"},
            .canonical_link = "inverse"};
  }
  static Vec unit_deviance(Vec y, Mean<Vec> mean) { return 2.0 * ratio_excess(y, mean.value); }
  static Vec unit_variance(Mean<Vec> mean) { return square(mean.value); }
  static Vec variance_slope(Mean<Vec> mean) { return 2.0 * mean.value; }
  static Vec saturated_log_density(Vec y, Vec precision) {
    return log(precision / y) - log_factorial_rest(precision);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
