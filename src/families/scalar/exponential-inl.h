#if defined(EXPFAM_FAMILIES_SCALAR_EXPONENTIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_EXPONENTIAL_INL_H
#undef EXPFAM_FAMILIES_SCALAR_EXPONENTIAL_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_EXPONENTIAL_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The tail where the cumulative hazard is `hazard`. Its logarithm is needed only if it underflows.
template <class Logarithm>
HWY_INLINE Tail hazard_tail(Vec hazard, const Logarithm& log_hazard) {
  const Tail above{-hazard, 1.0, everywhere(true)};
  const Mask tiny = hazard < 1e-300;
  return HWY_LIKELY(!any(tiny)) ? above
                                : select(tiny, {log_hazard(), 1.0, everywhere(false)}, above);
}

struct Exponential {
  Vec rate;

  static FamilyFacts facts() {
    return {.title = "Exponential",
            .parameters = {{"rate", Domain::kPositive, Role::kPlain, "scale"}}};
  }
  Ends support() const { return {0.0}; }
  Vec log_constant() const { return log(rate); }
  Vec log_density(Vec x, Vec constant) const { return constant - (rate * x); }
  Tail tail(Vec x) const {
    return hazard_tail(rate * x, [&]() HWY_ATTR { return log(rate) + log(x); });
  }
  Vec quantile(Level level) const { return level.exponential() / rate; }
  Vec draw(Random& random) const { return random.exponential(0) / rate; }
  Vec mean() const { return 1.0 / rate; }
  Vec variance() const { return square(mean()); }
  Vec entropy() const { return 1.0 - log(rate); }

  One statistics(Vec x) const { return {x}; }
  One natural() const { return {-rate}; }
  Vec log_partition() const { return 0.0 - log(rate); }
  One expectation() const { return {mean()}; }
  One fisher() const { return {variance()}; }
  Exponential from_natural(One natural) const { return {-natural[0]}; }
  Exponential match(Centred x) const { return {1.0 / x.mean}; }
  Vec divergence(const Exponential& q) const { return ratio_excess(q.rate, rate); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
