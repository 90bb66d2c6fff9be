#if defined(EXPFAM_FAMILIES_SCALAR_WEIBULL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_WEIBULL_INL_H
#undef EXPFAM_FAMILIES_SCALAR_WEIBULL_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_WEIBULL_INL_H
#endif

#include "families/scalar/exponential-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Weibull {
  Vec shape;
  Vec scale;

  static FamilyFacts facts() {
    return {
        .title = "Weibull",
        .parameters = {{"shape", Domain::kPositive, Role::kFixed}, {"scale", Domain::kPositive}}};
  }
  Vec log_hazard(Vec x) const { return shape * log_ratio(x, scale); }
  Vec at_hazard(Vec hazard) const { return scale * exp(log(hazard) / shape); }

  Ends support() const { return {0.0}; }
  Vec log_constant() const { return log_ratio(shape, scale); }
  Vec log_density(Vec x, Vec constant) const {
    const Vec ratio = log_ratio(x, scale);
    return constant + times(shape - 1.0, ratio) - exp(shape * ratio);
  }
  Tail tail(Vec x) const {
    return hazard_tail(exp(log_hazard(x)), [&]() HWY_ATTR { return log_hazard(x); });
  }
  Vec quantile(Level level) const { return at_hazard(level.exponential()); }
  Vec mean() const { return scale * exp(log_factorial(1.0 / shape)); }
  Vec variance() const {
    const Vec power = 1.0 / shape;
    // Their linear terms would cancel. Up to a power of 1, (2p)! is 2p (2p - 1)!.
    const Mask wraps = power > 0.5;
    Vec bend =
        log_factorial_bend((2.0 * power) - only(wraps, 1.0)) - (2.0 * log_factorial_bend(power));
    if (any(wraps)) bend += only(wraps, kEuler + log(2.0 * power));
    if (any(power > 1.0))
      bend = select(power > 1.0, log_factorial(2.0 * power) - (2.0 * log_factorial(power)), bend);
    return square(mean()) * expm1(bend);
  }
  Vec entropy() const { return (kEuler * (1.0 - (1.0 / shape))) + 1.0 - log_constant(); }
  /// The shape from the variance of log x. The largest point for a scale keeps the carrier finite.
  Weibull start(const Sample& sample) const {
    return {kPi / std::sqrt(6 * log_mean_and_variance(sample).variance), range_of(sample).upper};
  }

  One statistics(Vec x) const { return {exp(shape * log(x))}; }
  Vec log_base(Vec x) const { return log(shape) + times(shape - 1.0, log(x)); }
  One natural() const { return {-exp(-log_partition())}; }
  Vec log_partition() const { return shape * log(scale); }
  One expectation() const { return statistics(scale); }
  One fisher() const { return {square(expectation()[0])}; }
  Weibull from_natural(One natural) const { return {shape, exp(-log(-natural[0]) / shape)}; }
  One carriers(Vec x) const { return {exp(log_hazard(x))}; }
  Centred centre(One expectation) const { return {expectation[0] / statistics(scale)[0]}; }
  Weibull match(Centred hazard) const { return {shape, at_hazard(hazard.mean)}; }
  Vec divergence(const Weibull& q) const { return exp_excess(q.log_hazard(scale)); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
