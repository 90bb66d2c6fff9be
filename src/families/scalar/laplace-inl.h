#if defined(EXPFAM_FAMILIES_SCALAR_LAPLACE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_LAPLACE_INL_H
#undef EXPFAM_FAMILIES_SCALAR_LAPLACE_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_LAPLACE_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Laplace {
  Vec loc;
  Vec scale;

  static FamilyFacts facts() {
    return {.title = "Laplace",
            .parameters = {{"loc", Domain::kReal, Role::kEdge}, {"scale", Domain::kPositive}}};
  }
  Ends support() const { return {}; }
  Vec log_constant() const { return -log_partition(); }
  Vec log_density(Vec x, Vec constant) const { return constant - (abs(x - loc) / scale); }
  Tail tail(Vec x) const { return {-abs(x - loc) / scale, 0.5, x > loc}; }
  Vec quantile(Level level) const {
    return mul_add(select(level.upper, -scale, scale), log(2.0 * level.tail), loc);
  }
  Vec mean() const { return loc; }
  Vec variance() const { return 2.0 * square(scale); }
  Vec entropy() const { return 1.0 + log_partition(); }
  Laplace start(const Sample& sample) const { return {sample_quantile(sample, 0.5), scale}; }

  One statistics(Vec x) const { return {abs(x - loc)}; }
  One natural() const { return {-1.0 / scale}; }
  Vec log_partition() const { return kLogTwo + log(scale); }
  One expectation() const { return {scale}; }
  One fisher() const { return {square(scale)}; }
  Laplace from_natural(One natural) const { return {loc, -1.0 / natural[0]}; }
  Laplace match(Centred distance) const { return {loc, distance.mean}; }
  Vec divergence(const Laplace& q) const { return ratio_excess(scale, q.scale); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
