// Special functions on vectors.

#if defined(EXPFAM_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_MATH_INL_H
#undef EXPFAM_SIMD_MATH_INL_H
#else
#define EXPFAM_SIMD_MATH_INL_H
#endif

#include <array>
#include <numbers>

#include <hwy/contrib/math/math-inl.h>

#include "base/constants.h"
#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

inline constexpr double kPi = std::numbers::pi;
inline constexpr double kLogTwoPi = 1.8378770664093456;

// Highway's functions return garbage outside their ranges. These wrappers follow the C library.

HWY_INLINE Vec exp(Vec x) {
  const Vec value = hn::Exp(Tag(), x.raw);
  return select(x < 710.0, value, x * kInfinity);
}

HWY_INLINE Vec log(Vec x) {
  const Vec value = hn::Log(Tag(), x.raw);
  const Mask ordinary = (x > 0.0) & (x < kInfinity);
  if (HWY_LIKELY(all(ordinary))) return value;
  return select(ordinary, value, select(x == 0.0, -kInfinity, select(x > 0.0, x, kNaN)));
}

HWY_INLINE Vec atan(Vec x) { return hn::Atan(Tag(), x.raw); }

/// x log(x/m) + m - x for x, m >= 0, without cancellation where x is near m.
///
/// With s = (x - m)/(x + m), log(x/m) = 2 (s + s^3/3 + ...), and the first term joins m - x exactly
/// (Loader 2000, "Fast and accurate computation of binomial probabilities"). Scaling m by the power
/// of two that brings it nearest to x makes that series serve everywhere, with |s| <= 0.2.
HWY_INLINE Vec deviance_part(Vec x, Vec m) {
  constexpr std::array kSeries{2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13,
                               2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25};
  constexpr double kSmallest = std::numeric_limits<double>::min();
  const hn::RebindToSigned<Tag> bits;
  const Vec top = max(x, kSmallest);
  const auto m_bits = hn::BitCast(bits, max(m, kSmallest).raw);
  const auto gap = hn::Sub(hn::BitCast(bits, top.raw), m_bits);
  const auto shift = hn::And(hn::Add(gap, hn::Set(bits, 1LL << 51)), hn::Set(bits, -(1LL << 52)));
  const Vec near = hn::BitCast(Tag(), hn::Add(m_bits, shift));
  const Vec doublings = hn::ConvertTo(Tag(), hn::ShiftRight<52>(shift));

  const Vec s = (top - near) / (top + near);
  const Vec rest = s * square(s) * polynomial(square(s), kSeries);
  const Vec close = mul_add(x - m, s, x * rest);
  const Vec far = mul_add(x, mul_add(doublings, std::numbers::ln2, s + s + rest), m - x);
  return select((m > 0.0) | (x == 0.0), select(doublings == 0.0, close, far), kInfinity);
}

/// log x! - (x log x - x) for real x >= 0: what is left of a count's log-probability at its own
/// mean. Stirling's series from 12 on; below, x! = (x + 12)! / ((x + 1) ... (x + 12)).
HWY_INLINE Vec log_factorial_rest(Vec x) {
  constexpr int kShift = 12;
  constexpr std::array kStirling{1.0 / 12,    -1.0 / 360, 1.0 / 1260,
                                 -1.0 / 1680, 1.0 / 1188, -691.0 / 360360};
  const Mask small = x < kShift;
  const Vec z = select(small, x + kShift, x);
  const Vec inverse = 1.0 / z;
  const Vec log_z = log(z);
  const Vec rest =
      mul_add(inverse, polynomial(square(inverse), kStirling), 0.5 * (kLogTwoPi + log_z));
  if (!any(small)) return rest;
  Vec rising = 1.0;
  for (int k = 1; k <= kShift; ++k) rising = rising * ((x + k) * inverse);
  const Vec shifted = rest - kShift - log(rising) - (x * log(x * inverse));
  return select(small, only(x > 0.0, shifted), rest);
}

/// The normal tail over the normal density, Q(x)/phi(x), for x >= 0.
///
/// (x + 5) Q(x)/phi(x) is smooth in t = (x - 5)/(x + 5) on all of [-1, 1]. The polynomial is its
/// Chebyshev interpolant at 50 digits (mpmath's chebyfit), which is off by at most 5e-17.
HWY_INLINE Vec mills_ratio(Vec x) {
  constexpr std::array kFit{
      1.9280810471531575,     -1.66786659518896,       1.2415470615738775,
      -0.7859110755465564,    0.4136447157321585,      -0.17325473408686237,
      0.05212550242204108,    -0.007503282824110726,   -0.001999962068763271,
      0.0013658591836822514,  -0.00014883252059344195, -0.00012473575030704645,
      4.181267401102617e-05,  9.975019887056757e-06,   -6.940506858753617e-06,
      -8.364769829556147e-07, 1.0865133209531655e-06,  9.714014063737079e-08,
      -1.68950785887896e-07,  -1.7716963082707206e-08, 2.3233082810138598e-08,
      3.314020668505498e-09,  -1.9658975117286336e-09, -3.557387269023187e-10};
  const Vec inverse = 1.0 / (x + 5.0);
  return inverse * polynomial(mul_add(inverse, -10.0, 1.0), kFit);
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
