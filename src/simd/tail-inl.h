// A probability below or above a point, in a form that keeps the digits of both.

#if defined(EXPFAM_SIMD_TAIL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_TAIL_INL_H
#undef EXPFAM_SIMD_TAIL_INL_H
#else
#define EXPFAM_SIMD_TAIL_INL_H
#endif

#include "simd/normal-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// One of the two tails at a point, as factor * exp(log_part). It may be close to 1 only if the
/// factor is exactly 1.
struct Tail {
  Vec log_part;
  Vec factor;
  Mask upper;

  /// The same for -x.
  [[nodiscard]] HWY_INLINE Tail mirrored() const { return {log_part, factor, !upper}; }

  /// This tail, and the other.
  [[nodiscard]] std::array<Vec, 2> both() const {
    const Vec own = factor * exp(log_part);
    const Mask cancels = (factor == 1.0) & (own > 0.9);
    // There |log_part| is small, and expm1 needs no reduction.
    return {own, any(cancels)
                     ? select(cancels, -log_part - (square(log_part) * detail::exp_rest(log_part)),
                              1.0 - own)
                     : 1.0 - own};
  }

  [[nodiscard]] Vec on_side(Mask wanted_upper) const {
    const auto [own, rest] = both();
    return select(upper ^ wanted_upper, rest, own);
  }

  [[nodiscard]] Vec log_on_side(Mask wanted_upper) const {
    const Mask other = upper ^ wanted_upper;
    if (!any(other)) return log_part + log(factor);
    const auto [own, rest] = both();
    const Vec lost = only(own < 0.5, ((1.0 - rest) - own) / rest);
    return log(select(other, rest, factor)) + select(other, lost, log_part);
  }
};

HWY_INLINE Tail select(Mask mask, const Tail& yes, const Tail& no) {
  return {select(mask, yes.log_part, no.log_part), select(mask, yes.factor, no.factor),
          (mask & yes.upper) | ((!mask) & no.upper)};
}

inline Tail normal_tail(Vec z) {
  constexpr double kDensityAtZero = 0.3989422804014327;
  return {-0.5 * square(z), select(z == 0.0, 0.5, kDensityAtZero * mills_ratio(abs(z))), z > 0.0};
}

/// The level of a quantile, by its smaller tail.
struct Level {
  Vec tail;
  Mask upper;

  /// From the probability below the point, or else above it.
  HWY_INLINE static Level of(Vec probability, bool above) {
    const Mask large = probability > 0.5;
    return {select(large, 1.0 - probability, probability), large ^ everywhere(above)};
  }

  [[nodiscard]] HWY_INLINE Level mirrored() const { return {tail, !upper}; }

  /// The quantile of the standard normal.
  [[nodiscard]] Vec normal() const {
    const Vec depth = normal_depth(tail);
    return select(upper, depth, 0.0 - depth);
  }

  /// The quantile of the standard exponential.
  [[nodiscard]] Vec exponential() const {
    const Vec above = select(upper, tail, 1.0 - tail);
    return only(!upper, (tail - (1.0 - above)) / above) - log(above);
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
