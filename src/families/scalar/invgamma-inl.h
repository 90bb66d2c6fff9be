#if defined(EXPFAM_FAMILIES_SCALAR_INVGAMMA_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_INVGAMMA_INL_H
#undef EXPFAM_FAMILIES_SCALAR_INVGAMMA_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_INVGAMMA_INL_H
#endif

#include "families/scalar/gamma-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct InvGamma {
  Vec shape;
  Vec scale;

  static FamilyFacts facts() {
    return {.title = "InvGamma",
            .parameters = {{"shape", Domain::kPositive}, {"scale", Domain::kPositive}},
            .gap = Gap::kLog};
  }
  /// Of 1/x.
  Gamma gamma() const { return {shape, scale}; }
  Held scaled(Vec x) const {
    return Held::of(scale / x, x > 0.0, [&]() HWY_ATTR { return log_ratio(scale, x); });
  }

  Ends support() const { return {0.0}; }
  Vec log_constant() const {
    return log_ratio(shape, scale) + log1p(shape) + UnitGamma{shape + 2.0}.log_constant();
  }
  Vec log_density(Vec x, Vec constant) const {
    return constant + UnitGamma{shape + 2.0}.log_kernel(scaled(x));
  }
  Tail tail(Vec x) const { return gamma().unit().tail(scaled(x)).mirrored(); }
  Vec guess(Level level) const { return 1.0 / gamma().guess(level.mirrored()); }
  Vec draw(Random& random) const { return 1.0 / gamma().draw(random); }
  Vec mean() const { return select(shape > 1.0, scale / (shape - 1.0), kInfinity); }
  Vec variance() const { return select(shape > 2.0, square(mean()) / (shape - 2.0), kInfinity); }
  Vec entropy() const { return gamma().entropy() + (2.0 * expectation()[0]); }

  Two statistics(Vec x) const { return {log(x), 1.0 / x}; }
  Two natural() const { return {-shape - 1.0, -scale}; }
  Vec log_partition() const { return gamma().log_partition(); }
  Two expectation() const { return {-gamma().expectation()[0], gamma().mean()}; }
  Four fisher() const { return {trigamma(shape), -1.0 / scale, -1.0 / scale, gamma().variance()}; }
  InvGamma from_natural(Two natural) const { return {-natural[0] - 1.0, -natural[1]}; }
  One carriers(Vec x) const { return {1.0 / x}; }
  Centred centre(Two expectation) const {
    return gamma().centre({-expectation[0], expectation[1]});
  }
  InvGamma match(Centred reciprocal) const {
    const Gamma best = gamma().match(reciprocal);
    return {best.shape, best.rate};
  }
  Vec divergence(const InvGamma& q) const { return gamma().divergence(q.gamma()); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
