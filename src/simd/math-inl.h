// Elementary functions on vectors.

#if defined(EXPFAM_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_MATH_INL_H
#undef EXPFAM_SIMD_MATH_INL_H
#else
#define EXPFAM_SIMD_MATH_INL_H
#endif

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include <hwy/contrib/math/math-inl.h>

#include "base/constants.h"
#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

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

HWY_INLINE Vec log_rest(Vec s) {
  // The Chebyshev interpolant of rest / s^3 (mpmath's chebyfit), off by at most 3e-17.
  constexpr std::array kFit{0.6666666666666666,  0.4000000000000781,  0.285714285673329,
                            0.22222223038856737, 0.18181738372176318, 0.15388837982487366,
                            0.13210295347053236, 0.13604517062720323};
  return s * square(s) * polynomial(square(s), kFit);
}

HWY_INLINE LogRatio log_ratio(Vec x, Vec m) {
  const Vec k{doublings(x.low, m.low), doublings(x.high, m.high)};
  const Vec near{scaled(m.low, k.low), scaled(m.high, k.high)};
  const Vec s = (x - near) / (x + near);
  return {k - kRounder, s, log_rest(s)};
}

/// (exp(r) - 1 - r) / r^2 for |r| <= ln(2)/2: its Chebyshev interpolant, with exp off by 2e-17.
HWY_INLINE Vec exp_rest(Vec r) {
  constexpr std::array kFit{0.5000000000000001,     0.16666666666666669,    0.04166666666662413,
                            0.008333333333330062,   0.0013888888917213717,  0.00019841269863053618,
                            2.4801521295954376e-05, 2.7557268459997064e-06, 2.7620088445409746e-07,
                            2.510038549551032e-08};
  return polynomial(r, kFit);
}

/// exp(x) = power (1 + fraction), for |x| < 700.
struct Exponent {
  Vec power;
  Vec fraction;
};

HWY_INLINE Exponent split_exp(Vec x) {
  const Vec rounded = mul_add(x, std::numbers::log2e, kRounder);
  const Vec k = rounded - kRounder;
  const Vec r = mul_add(k, -kLn2Low, mul_add(k, -kLn2High, x));
  const Register one = hn::Set(Tag(), 1.0);
  return {{scaled(one, rounded.low), scaled(one, rounded.high)},
          mul_add(square(r), exp_rest(r), r)};
}

// Highway's own functions serve near the ends of the range. Outside it they return garbage, which
// is replaced by what the C library gives.

HWY_NOINLINE inline Vec far_exp(Vec x) {
  const Vec held = clamp(x, -746.0, 710.0);
  const Vec far{hn::CallExp(Tag(), held.low), hn::CallExp(Tag(), held.high)};
  return select(x < 710.0, far, x * kInfinity);
}

HWY_NOINLINE inline Vec far_log(Vec x) {
  const Vec far{hn::CallLog(Tag(), x.low), hn::CallLog(Tag(), x.high)};
  const Vec special = select(x == 0.0, -kInfinity, select(x > 0.0, x, kNaN));
  return select((x > 0.0) & (x < kInfinity), far, special);
}

}  // namespace detail

// These are inlined only into the loops that ask for it, since each copy takes long to compile.

inline Vec exp(Vec x) {
  const auto [power, fraction] = detail::split_exp(x);
  const Vec value = mul_add(power, fraction, power);
  const Mask ordinary = abs(x) < 700.0;
  return HWY_LIKELY(all(ordinary)) ? value : select(ordinary, value, detail::far_exp(x));
}

inline Vec expm1(Vec x) {
  const auto [power, fraction] = detail::split_exp(x);
  const Vec value = mul_add(power, fraction, power - 1.0);
  const Mask ordinary = abs(x) < 700.0;
  return HWY_LIKELY(all(ordinary)) ? value : select(ordinary, value, detail::far_exp(x) - 1.0);
}

inline Vec log(Vec x) {
  const Vec value = detail::log_ratio(x, 1.0).value();
  const Mask ordinary = (x > 1e-300) & (x < 1e300);
  return HWY_LIKELY(all(ordinary)) ? value : select(ordinary, value, detail::far_log(x));
}

inline Vec log1p(Vec x) {
  const Vec sum = 1.0 + x;
  const Vec lost = (x - (sum - 1.0)) / sum;
  return log(sum) + only(!is_nan(lost), lost);
}

/// log(x/m) for x >= 0 and m > 0, also where x/m is near 1 or would leave the range of a double.
inline Vec log_ratio(Vec x, Vec m) {
  const Vec value = detail::log_ratio(x, m).value();
  const Mask ordinary = (x > 1e-300) & (x < 1e300) & (m > 1e-300) & (m < 1e300);
  if (HWY_LIKELY(all(ordinary))) return value;
  return select(ordinary, value, detail::far_log(x) - detail::far_log(m));
}

/// exp(x) - 1 - x.
inline Vec exp_excess(Vec x) {
  const Mask small = abs(x) < 0.34;
  const Vec near = square(x) * detail::exp_rest(x);
  return all(small) ? near : select(small, near, expm1(x) - x);
}

/// x - log(1 + x).
inline Vec log_excess(Vec x) {
  const Mask small = abs(x) < 0.33;
  const Vec s = x / (2.0 + x);
  const Vec near = (x * s) - detail::log_rest(s);
  return all(small) ? near : select(small, near, x - log1p(x));
}

inline Vec sin(Vec x) {
  constexpr double kReach = 39000;  // of Highway's
  const Vec value{hn::Sin(Tag(), x.low), hn::Sin(Tag(), x.high)};
  const Mask far = abs(x) > kReach;
  if (HWY_LIKELY(!any(far))) return value;
  return select(far, each_lane(x, [](double angle) { return std::sin(angle); }), value);
}

struct Turn {
  Vec sine;
  Vec cosine;
};

/// For |x| <= pi/2, by Taylor's series. The cosine has only absolute accuracy.
HWY_INLINE Turn small_turn(Vec x) {
  static constexpr auto kSeries = [] {
    std::array<std::array<double, 12>, 2> series{};
    double term = 1;
    for (int power = 0; power < 24; term /= ++power)
      series[power % 2][power / 2] = power % 4 < 2 ? term : -term;
    return series;
  }();
  return {x * polynomial(square(x), kSeries[1]), polynomial(square(x), kSeries[0])};
}

inline Vec cos(Vec x) { return 1.0 - (2.0 * square(sin(0.5 * x))); }

inline Vec atan(Vec x) { return {hn::Atan(Tag(), x.low), hn::Atan(Tag(), x.high)}; }

/// x log(x/m) + m - x for x, m >= 0. Where x is near m, the logarithm's first term joins m - x
/// exactly, so nothing cancels (Loader 2000, "Fast and accurate computation of binomial
/// probabilities").
inline Vec deviance_part(Vec x, Vec m) {
  const Vec top = select(x == 0.0, 1e-280, x);  // any smaller would bring slow subnormal numbers
  const detail::LogRatio ratio = detail::log_ratio(max(top, kSmallest), max(m, kSmallest));
  const Vec close = mul_add(x - m, ratio.s, x * ratio.rest);
  const Vec far = mul_add(x, ratio.value(), m - x);
  return select((m > 0.0) | (x == 0.0), select(ratio.doublings == 0.0, close, far), kInfinity);
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
