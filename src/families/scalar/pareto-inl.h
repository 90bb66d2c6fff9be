#if defined(EXPFAM_FAMILIES_SCALAR_PARETO_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_PARETO_INL_H
#undef EXPFAM_FAMILIES_SCALAR_PARETO_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_PARETO_INL_H
#endif

#include "families/scalar/exponential-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Pareto {
  Vec minimum;
  Vec shape;

  static FamilyFacts facts() {
    return {
        .title = "Pareto",
        .parameters = {{"minimum", Domain::kPositive, Role::kEdge}, {"shape", Domain::kPositive}}};
  }
  /// Of log(x / minimum).
  Exponential exponential() const { return {shape}; }

  Ends support() const { return {minimum}; }
  Vec log_constant() const { return log_ratio(shape, minimum); }
  Vec log_density(Vec x, Vec constant) const {
    return constant - ((shape + 1.0) * log_ratio(x, minimum));
  }
  Tail tail(Vec x) const { return exponential().tail(log_ratio(x, minimum)); }
  Vec quantile(Level level) const { return minimum * exp(exponential().quantile(level)); }
  Vec mean() const { return select(shape > 1.0, minimum * (shape / (shape - 1.0)), kInfinity); }
  Vec variance() const {
    return select(shape > 2.0, square(mean() / shape) * (shape / (shape - 2.0)), kInfinity);
  }
  Vec entropy() const { return 1.0 + (1.0 / shape) - log_constant(); }
  Pareto start(const Sample& sample) const { return {range_of(sample).lower, shape}; }

  One statistics(Vec x) const { return {log(x)}; }
  One natural() const { return {-shape - 1.0}; }
  Vec log_partition() const { return -log(shape) - (shape * log(minimum)); }
  One expectation() const { return {log(minimum) + exponential().mean()}; }
  One fisher() const { return exponential().fisher(); }
  Pareto from_natural(One natural) const { return {minimum, -natural[0] - 1.0}; }
  One carriers(Vec x) const { return {log_ratio(x, minimum)}; }
  Centred centre(One expectation) const { return {expectation[0] - log(minimum)}; }
  Pareto match(Centred excess) const { return {minimum, exponential().match(excess).rate}; }
  Vec divergence(const Pareto& q) const { return exponential().divergence(q.exponential()); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
