#if defined(EXPFAM_FAMILIES_SCALAR_LOGNORMAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_LOGNORMAL_INL_H
#undef EXPFAM_FAMILIES_SCALAR_LOGNORMAL_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_LOGNORMAL_INL_H
#endif

#include "families/scalar/normal-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct LogNormal {
  Normal of_log;

  static FamilyFacts facts() {
    return {
        .title = "LogNormal",
        .parameters = {{"meanlog", Domain::kReal, Role::kLocation}, {"sdlog", Domain::kPositive}},
        .gap = Gap::kSquare};
  }
  Ends support() const { return {0.0}; }
  Vec log_constant() const { return of_log.log_constant(); }
  Vec log_density(Vec x, Vec constant) const {
    const Vec log_x = log(x);
    return select(x > 0.0, of_log.log_density(log_x, constant) - log_x, -kInfinity);
  }
  Tail tail(Vec x) const { return of_log.tail(log(x)); }
  Vec quantile(Level level) const { return exp(of_log.quantile(level)); }
  Vec draw(Random& random) const { return exp(of_log.draw(random)); }
  Vec mean() const { return exp(of_log.mean() + (0.5 * of_log.variance())); }
  Vec variance() const {
    return exp(2.0 * (of_log.mean() + of_log.variance())) * -expm1(-of_log.variance());
  }
  Vec entropy() const { return of_log.entropy() + of_log.mean(); }

  Two statistics(Vec x) const { return of_log.statistics(log(x)); }
  Vec log_base(Vec x) const { return -log(x); }
  Two natural() const { return of_log.natural(); }
  Vec log_partition() const { return of_log.log_partition(); }
  Two expectation() const { return of_log.expectation(); }
  Four fisher() const { return of_log.fisher(); }
  LogNormal from_natural(Two natural) const { return {of_log.from_natural(natural)}; }
  One carriers(Vec x) const { return {log(x)}; }
  Centred centre(Two expectation) const { return of_log.centre(expectation); }
  LogNormal match(Centred log_x) const { return {of_log.match(log_x)}; }
  Two sampling_variance() const { return of_log.sampling_variance(); }
  Vec divergence(const LogNormal& q) const { return of_log.divergence(q.of_log); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
