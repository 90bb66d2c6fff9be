// The normal tail and its inverse. The polynomials are Chebyshev interpolants at 50 digits
// (mpmath's chebyfit), off by less than 5e-17.

#if defined(EXPFAM_SIMD_NORMAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_NORMAL_INL_H
#undef EXPFAM_SIMD_NORMAL_INL_H
#else
#define EXPFAM_SIMD_NORMAL_INL_H
#endif

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

namespace detail {

/// (x + 5) `mills_ratio(x)` in t = (x - 5)/(x + 5), in which it is smooth on all of [-1, 1].
inline constexpr std::array kMillsFit{
    1.9280810471531575,     -1.66786659518896,     1.2415470615738775,      -0.7859110755465564,
    0.4136447157321585,     -0.17325473408686237,  0.05212550242204108,     -0.007503282824110726,
    -0.001999962068763271,  0.0013658591836822514, -0.00014883252059344195, -0.00012473575030704645,
    4.181267401102617e-05,  9.975019887056757e-06, -6.940506858753617e-06,  -8.364769829556147e-07,
    1.0865133209531655e-06, 9.714014063737079e-08, -1.68950785887896e-07,   -1.7716963082707206e-08,
    2.3233082810138598e-08, 3.314020668505498e-09, -1.9658975117286336e-09, -3.557387269023187e-10};

}  // namespace detail

/// The normal tail over the normal density, for x >= 0.
inline Vec mills_ratio(Vec x) {
  const Vec inverse = 1.0 / (x + 5.0);
  return inverse * polynomial(mul_add(inverse, -10.0, 1.0), detail::kMillsFit);
}

/// mills_ratio(x) - mills_ratio(x + step), by the polynomial's divided difference.
inline Vec mills_ratio_fall(Vec x, Vec step) {
  const Vec near = 1.0 / (x + 5.0);
  const Vec far = 1.0 / (x + step + 5.0);
  Vec value = 0.0;
  Vec slope = 0.0;
  for (std::size_t k = detail::kMillsFit.size(); k-- > 0;) {
    slope = mul_add(slope, mul_add(far, -10.0, 1.0), value);
    value = mul_add(value, mul_add(near, -10.0, 1.0), detail::kMillsFit[k]);
  }
  return step * far * near * (value - (10.0 * far * slope));
}

/// The z >= 0 beyond which the standard normal has this `tail`. The variable of the polynomial is
/// that of Giles (2011), "Approximating the erfinv function"; the far tail takes Halley's method.
HWY_NOINLINE inline Vec normal_depth(Vec tail) {
  constexpr double kReach = 6.25;
  constexpr std::array kFit{
      4.677241420053186,       0.6792699174022778,     -0.01706579835453485,
      -0.002095023138970631,   0.0005281640990820272,  -3.926570572931582e-05,
      -3.862130056572796e-06,  1.1977789750963547e-06, -8.222348172062452e-08,
      -1.1632362682262294e-08, 2.973307847464782e-09,  -1.5313842552976668e-10,
      -3.670928585415695e-11,  7.439854869994792e-12,  -2.283860198302007e-13,
      -1.1310462340158107e-13, 1.845765900151435e-14,  -1.2493172208739114e-16,
      -3.4685164274701715e-16, 4.523388026165788e-17,  1.8092500385800756e-18,
      -1.0705092505998834e-18, 5.3003125903134736e-20, 1.2324801278055551e-20,
      -9.558821220403302e-22,  -5.40902125512101e-23};
  const Vec w = -log(4.0 * tail * (1.0 - tail));
  const Vec central = (0.5 - tail) * polynomial(w - (kReach / 2), kFit);
  if (HWY_LIKELY(!any(w > kReach))) return central;
  const Vec height = (-2.0 * log(tail)) - kLogTwoPi;
  Vec z = sqrt(height - log(height));
  for (int step = 0; step < 3; ++step) {
    const Vec ratio = mills_ratio(z);
    const Vec excess = (0.5 * (height - square(z))) + log(ratio);
    z += excess * ratio / (1.0 + (0.5 * excess * (1.0 - (z * ratio))));
  }
  return select(w > kReach, z, central);
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
