// What the families' formulas are written with.
//
// A family whose parameters are single numbers is a struct of them. Its members have the names of
// `Family`'s functions, and adapter-inl.h runs them over spans. The part of the log-density that
// does not depend on the point may stand apart, as `log_constant`; `guess` is a rough `quantile`;
// `draw` gives NaN to be called again, and a mixture's `draw_latent` comes before it.

#if defined(EXPFAM_FAMILIES_SCALAR_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_FORMULAS_INL_H
#undef EXPFAM_FAMILIES_SCALAR_FORMULAS_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_FORMULAS_INL_H
#endif

#include "expfam/family.h"
#include "families/sample.h"
#include "simd/incomplete-inl.h"
#include "simd/samplers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

using One = std::array<Vec, 1>;
using Two = std::array<Vec, 2>;
using Four = std::array<Vec, 4>;

struct Ends {
  Vec lower = -kInfinity;
  Vec upper = kInfinity;
};

/// A `Summary` of one carrier.
struct Centred {
  Vec mean;
  Vec gap = 0.0;
};

/// a/b - 1 - log(a/b).
inline Vec ratio_excess(Vec a, Vec b) { return deviance_part(b, a) / b; }

/// a b, where 0 times infinity is 0.
HWY_INLINE Vec times(Vec a, Vec b) { return only(!(a == 0.0), a * b); }

/// A count's quantile by the Cornish-Fisher expansion; `lean` is the third cumulant over the
/// second.
inline Vec guess_count(const Level& level, Vec mean, Vec variance, Vec lean) {
  const Vec z = level.normal();
  return round(mean + (sqrt(variance) * z) + (lean * (square(z) - 1.0) * (1.0 / 6)));
}

/// A positive number that may have underflowed: it is held at the smallest normal double, and
/// `deficit` is the logarithm of the rest.
struct Held {
  Vec value;
  Vec deficit;

  template <class Logarithm>
  HWY_INLINE static Held of(Vec value, Mask positive, const Logarithm& logarithm) {
    constexpr double kLogSmallest = -708.3964185322641;
    const Mask low = positive & (value < kSmallest);
    if (HWY_LIKELY(!any(low))) return {value, 0.0};
    return {select(low, kSmallest, value), only(low, logarithm() - kLogSmallest)};
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
