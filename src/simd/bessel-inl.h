#if defined(EXPFAM_SIMD_BESSEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_BESSEL_INL_H
#undef EXPFAM_SIMD_BESSEL_INL_H
#else
#define EXPFAM_SIMD_BESSEL_INL_H
#endif

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

namespace detail {

// Chebyshev interpolants at 50 digits (mpmath's chebyfit): of I0 in x^2 for x below 8, and beyond
// that of sqrt(x) exp(-x) I0 in 16/x - 1.
inline constexpr std::array kNearBessel{1.0,
                                        0.25,
                                        0.015625,
                                        0.0004340277777777778,
                                        6.781684027777758e-06,
                                        6.781684027778203e-08,
                                        4.7095027970619e-10,
                                        2.402807549583671e-12,
                                        9.385966986098854e-15,
                                        2.896903414473123e-17,
                                        7.242257588753194e-20,
                                        1.4963370838452556e-22,
                                        2.5977414368153943e-25,
                                        3.8439551522008304e-28,
                                        4.888364886932104e-31,
                                        5.566132785039442e-34,
                                        4.596006867582227e-37,
                                        7.1563841038704715e-40};
inline constexpr std::array kFarBessel{
    0.4021765094450081,      0.0033605519836678913,   0.00013621607438951463,
    1.114303378845176e-05,   1.4838476780922646e-06,  2.9735992084667734e-07,
    8.872014585661555e-08,   3.932512321137824e-08,   2.156780676115673e-08,
    7.559364098665437e-09,   -6.856484545962442e-09,  -1.3427511481900905e-08,
    -5.0175940345046716e-09, 7.600254486433509e-09,   6.522264862032271e-09,
    -3.5862834111582305e-09, -4.5305710768621196e-09, 1.6084886155781772e-09,
    2.163681278413876e-09,   -6.327909921997027e-10,  -6.494591114401118e-10,
    1.7698085539456536e-10,  9.114760157514253e-11,   -2.4421972688131832e-11};

template <std::size_t kTerms>
constexpr std::array<double, kTerms> derivative(const std::array<double, kTerms>& c) {
  std::array<double, kTerms> slope{};
  for (std::size_t k = 1; k < kTerms; ++k) slope[k - 1] = double(k) * c[k];
  return slope;
}

}  // namespace detail

/// log I0(x) - x, for x >= 0.
inline Vec log_scaled_bessel(Vec x) {
  const Mask near = x < 8.0;
  const Vec far = polynomial((16.0 / x) - 1.0, detail::kFarBessel) / sqrt(x);
  return log(select(near, polynomial(square(x), detail::kNearBessel), far)) - only(near, x);
}

/// x (1 - I1(x)/I0(x)), which is -x times the slope of that.
inline Vec bessel_shortfall(Vec x) {
  static constexpr std::array kNearSlope = detail::derivative(detail::kNearBessel);
  static constexpr std::array kFarSlope = detail::derivative(detail::kFarBessel);
  const Vec t = (16.0 / x) - 1.0;
  return select(x < 8.0,
                x - (2.0 * square(x) * polynomial(square(x), kNearSlope) /
                     polynomial(square(x), detail::kNearBessel)),
                0.5 + ((16.0 / x) * polynomial(t, kFarSlope) / polynomial(t, detail::kFarBessel)));
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
