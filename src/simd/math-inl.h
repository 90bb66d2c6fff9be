// Special functions on vectors.

#if defined(EXPFAM_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_MATH_INL_H
#undef EXPFAM_SIMD_MATH_INL_H
#else
#define EXPFAM_SIMD_MATH_INL_H
#endif

#include <array>
#include <cstdint>
#include <numbers>
#include <numeric>

#include <hwy/contrib/math/math-inl.h>

#include "base/constants.h"
#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

inline constexpr double kPi = std::numbers::pi;
inline constexpr double kLogTwoPi = 1.8378770664093456;

namespace detail {

using Bits = hn::RebindToUnsigned<Tag>;
HWY_INLINE hn::Vec<Bits> bits_of(Register x) { return hn::BitCast(Bits(), x); }

/// ln 2 in two parts, the first so short that its product with an exponent is exact.
inline constexpr double kLn2High = 0x1.62e42fefa38p-1;
inline constexpr double kLn2Low = 0x1.ef35793c7673p-45;
/// Adding this to a small number leaves the nearest integer in the low bits.
inline constexpr double kRounder = 0x1.8p52;

/// x times 2^k, where `rounded` is k + kRounder.
HWY_INLINE Register scaled(Register x, Register rounded) {
  return hn::BitCast(Tag(), hn::Add(bits_of(x), hn::ShiftLeft<52>(bits_of(rounded))));
}

/// k + kRounder, for the k that brings 2^k m nearest to x; both are normal and positive.
HWY_INLINE Register doublings(Register x, Register m) {
  constexpr std::uint64_t kBias = 2048;
  const auto gap =
      hn::Add(hn::Sub(bits_of(x), bits_of(m)), hn::Set(Bits(), (kBias << 52) + (1ULL << 51)));
  return hn::BitCast(Tag(),
                     hn::Add(hn::ShiftRight<52>(gap), bits_of(hn::Set(Tag(), kRounder - kBias))));
}

/// log(x/m) = doublings ln 2 + 2 s + rest, where |s| <= 0.2 and rest = 2 (s^3/3 + s^5/5 + ...).
struct LogRatio {
  Vec doublings;
  Vec s;
  Vec rest;

  [[nodiscard]] HWY_INLINE Vec value() const {
    return mul_add(doublings, kLn2High, mul_add(s, 2.0, mul_add(doublings, kLn2Low, rest)));
  }
};

HWY_INLINE LogRatio log_ratio(Vec x, Vec m) {
  // The Chebyshev interpolant of rest / s^3 (mpmath's chebyfit), off by at most 3e-17.
  constexpr std::array kFit{0.6666666666666666,  0.4000000000000781,  0.285714285673329,
                            0.22222223038856737, 0.18181738372176318, 0.15388837982487366,
                            0.13210295347053236, 0.13604517062720323};
  const Vec k{doublings(x.low, m.low), doublings(x.high, m.high)};
  const Vec near{scaled(m.low, k.low), scaled(m.high, k.high)};
  const Vec s = (x - near) / (x + near);
  return {k - kRounder, s, s * square(s) * polynomial(square(s), kFit)};
}

}  // namespace detail

// Highway's own functions serve near the ends of the range. Outside it they return garbage, which
// is replaced by what the C library gives.

HWY_INLINE Vec exp(Vec x) {
  // The Chebyshev interpolant of (exp(r) - 1 - r) / r^2 for |r| <= ln(2)/2; exp is off by 2e-17.
  constexpr std::array kFit{0.5000000000000001,     0.16666666666666669,    0.04166666666662413,
                            0.008333333333330062,   0.0013888888917213717,  0.00019841269863053618,
                            2.4801521295954376e-05, 2.7557268459997064e-06, 2.7620088445409746e-07,
                            2.510038549551032e-08};
  const Vec rounded = mul_add(x, std::numbers::log2e, detail::kRounder);
  const Vec k = rounded - detail::kRounder;
  const Vec r = mul_add(k, -detail::kLn2Low, mul_add(k, -detail::kLn2High, x));
  const Vec near_one = 1.0 + mul_add(square(r), polynomial(r, kFit), r);
  const Vec value{detail::scaled(near_one.low, rounded.low),
                  detail::scaled(near_one.high, rounded.high)};
  const Mask ordinary = abs(x) < 700.0;
  if (HWY_LIKELY(all(ordinary))) return value;
  const Vec far{hn::CallExp(Tag(), x.low), hn::CallExp(Tag(), x.high)};
  return select(ordinary, value, select(x < 710.0, far, x * kInfinity));
}

HWY_INLINE Vec log(Vec x) {
  const Vec value = detail::log_ratio(x, 1.0).value();
  const Mask ordinary = (x > 1e-300) & (x < 1e300);
  if (HWY_LIKELY(all(ordinary))) return value;
  const Vec far{hn::CallLog(Tag(), x.low), hn::CallLog(Tag(), x.high)};
  const Vec special = select(x == 0.0, -kInfinity, select(x > 0.0, x, kNaN));
  return select(ordinary, value, select((x > 0.0) & (x < kInfinity), far, special));
}

HWY_INLINE Vec atan(Vec x) { return {hn::Atan(Tag(), x.low), hn::Atan(Tag(), x.high)}; }

/// x log(x/m) + m - x for x, m >= 0. Where x is near m, the logarithm's first term joins m - x
/// exactly, so nothing cancels (Loader 2000, "Fast and accurate computation of binomial
/// probabilities").
HWY_INLINE Vec deviance_part(Vec x, Vec m) {
  constexpr double kSmallest = std::numeric_limits<double>::min();
  const Vec top = select(x == 0.0, 1e-280, x);  // any smaller would bring slow subnormal numbers
  const detail::LogRatio ratio = detail::log_ratio(max(top, kSmallest), max(m, kSmallest));
  const Vec close = mul_add(x - m, ratio.s, x * ratio.rest);
  const Vec far = mul_add(x, ratio.value(), m - x);
  return select((m > 0.0) | (x == 0.0), select(ratio.doublings == 0.0, close, far), kInfinity);
}

/// log x! - (x log x - x) for real x >= 0: what is left of a count's log-probability at its own
/// mean. Stirling's series from 12 on; below, x! = (x + 12)! / ((x + 1) ... (x + 12)).
HWY_INLINE Vec log_factorial_rest_by_series(Vec x) {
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
  const Vec shifted = rest - kShift - log(rising) - (x * log(select(x > 0.0, x * inverse, 1.0)));
  return select(small, only(x > 0.0, shifted), rest);
}

/// As above. Most counts are small whole numbers, and come from a table of it.
HWY_INLINE Vec log_factorial_rest(Vec x) {
  static constexpr std::size_t kTabled = 256;
  static const std::array<double, kTabled> table = []() HWY_ATTR {
    std::array<double, kTabled> values{};
    std::iota(values.begin(), values.end(), 0);
    for (std::size_t index = 0; index < kTabled; index += kLanes) {
      const Lanes at{index, kLanes};
      at.put(values.data(), log_factorial_rest_by_series(at(values.data())));
    }
    return values;
  }();
  if (!all((x >= 0.0) & (x < kTabled) & (x == round(x)))) return log_factorial_rest_by_series(x);
  const auto look_up = [](Register count) HWY_ATTR {
    const hn::RebindToSigned<Tag> indices;
    const auto rounded = hn::BitCast(indices, hn::Add(count, hn::Set(Tag(), detail::kRounder)));
    return hn::GatherIndex(Tag(), table.data(), hn::And(rounded, hn::Set(indices, kTabled - 1)));
  };
  return {look_up(x.low), look_up(x.high)};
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
