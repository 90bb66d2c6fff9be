#if defined(EXPFAM_FAMILIES_SCALAR_CHISQ_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_CHISQ_INL_H
#undef EXPFAM_FAMILIES_SCALAR_CHISQ_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_CHISQ_INL_H
#endif

#include "families/scalar/gamma-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct ChiSq {
  Vec df;

  static FamilyFacts facts() {
    return {.title = "ChiSq", .parameters = {{"df", Domain::kPositive}}};
  }
  Gamma gamma() const { return {0.5 * df, 0.5}; }

  Ends support() const { return {0.0}; }
  Vec log_constant() const { return gamma().log_constant(); }
  Vec log_density(Vec x, Vec constant) const { return gamma().log_density(x, constant); }
  Tail tail(Vec x) const { return gamma().tail(x); }
  Vec guess(Level level) const { return gamma().guess(level); }
  Vec draw(Random& random) const { return gamma().draw(random); }
  Vec mean() const { return df; }
  Vec variance() const { return 2.0 * df; }
  Vec entropy() const { return gamma().entropy(); }

  One statistics(Vec x) const { return {log(x)}; }
  Vec log_base(Vec x) const { return -0.5 * x; }
  One natural() const { return {gamma().natural()[0]}; }
  Vec log_partition() const { return gamma().log_partition(); }
  One expectation() const { return {gamma().expectation()[0]}; }
  One fisher() const { return {gamma().fisher()[0]}; }
  ChiSq from_natural(One natural) const { return {2.0 * (natural[0] + 1.0)}; }
  ChiSq match(Centred log_x) const { return {2.0 * inverse_digamma(log_x.mean - kLogTwo)}; }
  Vec divergence(const ChiSq& q) const { return gamma().divergence(q.gamma()); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
