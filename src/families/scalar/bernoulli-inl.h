#if defined(EXPFAM_FAMILIES_SCALAR_BERNOULLI_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_BERNOULLI_INL_H
#undef EXPFAM_FAMILIES_SCALAR_BERNOULLI_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_BERNOULLI_INL_H
#endif

#include "families/scalar/chance-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Bernoulli {
  Chance chance;

  static FamilyFacts facts() {
    return {
        .title = "Bernoulli", .parameters = {{"p", Domain::kChance}}, .space = Space::kIntegers};
  }
  Ends support() const { return {only(chance.always(), 1.0), only(!chance.never(), 1.0)}; }
  Vec log_density(Vec x) const { return select(x == 1.0, chance.log_p(), chance.log_q()); }
  Tail tail(Vec /*x*/) const {
    const Mask upper = chance.p < 0.5;
    const auto [yes, no] = chance.held();
    return {yes.deficit + no.deficit, min(yes.value, no.value), upper};
  }
  Vec guess(Level /*level*/) const { return 0.0; }
  Vec draw(Random& random) const { return only(random.uniform(0) < chance.p, 1.0); }
  Vec mean() const { return chance.p; }
  Vec variance() const { return chance.p * chance.q(); }
  Vec entropy() const { return chance.entropy(); }

  One statistics(Vec x) const { return {x}; }
  One natural() const { return {chance.logit()}; }
  Vec log_partition() const { return 0.0 - chance.log_q(); }
  One expectation() const { return {mean()}; }
  One fisher() const { return {variance()}; }
  Bernoulli from_natural(One natural) const { return {Chance::from_logit(natural[0])}; }
  Bernoulli match(Centred x) const { return {{x.mean}}; }
  Vec divergence(const Bernoulli& q) const { return chance.divergence(q.chance); }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
