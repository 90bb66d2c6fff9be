#if defined(EXPFAM_FAMILIES_SCALAR_GEOMETRIC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_GEOMETRIC_INL_H
#undef EXPFAM_FAMILIES_SCALAR_GEOMETRIC_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_GEOMETRIC_INL_H
#endif

#include "families/scalar/negbinomial-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The failures before the first success.
struct Geometric {
  Chance chance;

  static FamilyFacts facts() {
    return {.title = "Geometric",
            .parameters = {{"p", Domain::kPositiveChance}},
            .space = Space::kIntegers};
  }
  NegBinomial general() const { return {1.0, chance}; }

  Ends support() const { return general().support(); }
  Vec log_density(Vec x) const { return chance.log_p() + times(x, chance.log_q()); }
  Tail tail(Vec x) const { return {(x + 1.0) * chance.log_q(), 1.0, everywhere(true)}; }
  Vec guess(Level level) const { return floor(level.exponential() / -chance.log_q()); }
  Vec draw(Random& random) const { return floor(random.exponential(0) / -chance.log_q()); }
  Vec mean() const { return general().mean(); }
  Vec variance() const { return general().variance(); }
  Vec entropy() const { return chance.entropy() / chance.p; }

  One statistics(Vec x) const { return {x}; }
  One natural() const { return general().natural(); }
  Vec log_partition() const { return general().log_partition(); }
  One expectation() const { return {mean()}; }
  One fisher() const { return {variance()}; }
  Geometric from_natural(One natural) const { return {general().from_natural(natural).chance}; }
  Geometric match(Centred x) const { return {general().match(x).chance}; }
  Vec divergence(const Geometric& q) const { return general().divergence(q.general()); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
