// A probability of success, which four families share.

#if defined(EXPFAM_FAMILIES_SCALAR_CHANCE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_CHANCE_INL_H
#undef EXPFAM_FAMILIES_SCALAR_CHANCE_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_CHANCE_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct Chance {
  Vec p;
  /// NaN, unless p came from a natural parameter: p alone may then have rounded to 0 or 1.
  Vec given_logit = kNaN;

  static Chance from_logit(Vec logit) { return {logistic(logit), logit}; }

  [[nodiscard]] HWY_INLINE Vec q() const {
    const Mask precise = given_logit > 0.0;
    return HWY_LIKELY(!any(precise)) ? 1.0 - p : select(precise, logistic(-given_logit), 1.0 - p);
  }
  [[nodiscard]] Vec log_p() const {
    return select(given_logit < -700.0, given_logit, log_of(p, q()));
  }
  [[nodiscard]] Vec log_q() const {
    return select(given_logit > 700.0, -given_logit, log_of(q(), p));
  }
  [[nodiscard]] Vec logit() const {
    return select(is_nan(given_logit), log_ratio(p, q()), given_logit);
  }
  [[nodiscard]] Vec entropy() const { return 0.0 - times(p, log_p()) - times(q(), log_q()); }

  [[nodiscard]] HWY_INLINE Mean<Held> held() const {
    const Mask finite = abs(given_logit) < kInfinity;
    return {Held::of(p, finite, [&]() HWY_ATTR { return given_logit; }),
            Held::of(q(), finite, [&]() HWY_ATTR { return -given_logit; })};
  }
  [[nodiscard]] Mask never() const { return held().value.value == 0.0; }
  [[nodiscard]] Mask always() const { return held().complement.value == 0.0; }

  /// Half the deviance of so many successes and failures.
  [[nodiscard]] Vec surprise(Vec successes, Vec failures) const {
    const auto [yes, no] = held();
    const Vec trials = successes + failures;
    return deviance_part(successes, trials * yes.value) +
           deviance_part(failures, trials * no.value) -
           ((successes * yes.deficit) + (failures * no.deficit));
  }
  [[nodiscard]] Vec divergence(const Chance& other) const { return other.surprise(p, q()); }

  /// The tail of beta(a, b) at p.
  [[nodiscard]] Tail beta(Vec a, Vec b) const {
    const auto [yes, no] = held();
    Tail tail = beta_tail(a, b, yes.value, no.value);
    tail.log_part += (a * yes.deficit) + (b * no.deficit);
    return tail;
  }

 private:
  HWY_NOINLINE static Vec logistic(Vec logit) {
    const Vec odds = exp(-abs(logit));
    return select(logit < 0.0, odds, 1.0) / (1.0 + odds);
  }
  static Vec log_of(Vec x, Vec complement) {
    return log(x) + only(x > 0.5, ((1.0 - x) - complement) / x);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
