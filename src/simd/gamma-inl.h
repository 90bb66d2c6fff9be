// The gamma function and its derivatives, each less the leading terms that would cancel.
//
// The polynomials are Chebyshev interpolants at 50 digits (mpmath's chebyfit), off by less than
// 2e-17. Those for x >= 1 are in t = 1 - 8/(x + 3).

#if defined(EXPFAM_SIMD_GAMMA_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_GAMMA_INL_H
#undef EXPFAM_SIMD_GAMMA_INL_H
#else
#define EXPFAM_SIMD_GAMMA_INL_H
#endif

#include <numeric>

#include <boost/math/quadrature/gauss.hpp>

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The mean of `function` over [0, 1], by Gauss-Legendre quadrature.
template <unsigned kNodes, class Function>
HWY_INLINE Vec gauss_mean(const Function& function) {
  using Rule = boost::math::quadrature::gauss<double, kNodes>;
  Vec sum = 0.0;
  for (unsigned k = kNodes % 2; k < 2 * Rule::abscissa().size(); ++k) {
    const double node = Rule::abscissa()[k / 2];
    sum += Rule::weights()[k / 2] * function(0.5 + (k % 2 == 0 ? 0.5 * node : -0.5 * node));
  }
  return 0.5 * sum;
}

/// log x! + Euler's constant times x, for x in [0, 1].
inline Vec log_factorial_bend(Vec x) {
  constexpr std::array kFit{0.6713023792620848,     -0.2303869615279018,     0.10594273015262544,
                            -0.05475417065511145,   0.03009426767718514,     -0.017168715643296157,
                            0.010039728534334035,   -0.005974467316700659,   0.0036018706877600187,
                            -0.002193494165207993,  0.001346630487949477,    -0.0008322297660722228,
                            0.0005172714169028017,  -0.0003229975350241749,  0.0002019690755530916,
                            -0.0001270865412070072, 8.287176792106483e-05,   -5.24864998213243e-05,
                            2.5434981720630333e-05, -1.6142849423471728e-05, 2.3559585839399598e-05,
                            -1.5078495358338934e-05};
  return square(x) * polynomial(x - 0.5, kFit);
}

namespace detail {

HWY_INLINE Vec small_log_factorial(Vec x) { return log_factorial_bend(x) - (kEuler * x); }

HWY_INLINE Vec stirling_fit(Vec x) {
  constexpr std::array kFit{
      0.08322345594910596,     0.00034776942657346204,  -0.00047492878216846986,
      0.000426617128428316,    -0.0003247476887803189,  0.00022466866254520574,
      -0.0001457577932213599,  9.030112079910384e-05,   -5.408476840696532e-05,
      3.1603375708773265e-05,  -1.81423805107084e-05,   1.0286327547545046e-05,
      -5.7822979476691916e-06, 3.233384727139018e-06,   -1.8071087318914298e-06,
      1.0056207221884982e-06,  -5.423385655680829e-07,  3.014118215229161e-07,
      -2.1020661212555256e-07, 1.1776009279479273e-07,  1.2349219858552753e-08,
      -7.858742777370886e-09,  -1.009761408564998e-07,  5.768686944996512e-08,
      7.061412920364885e-08,   -4.0539499582381156e-08, -4.8115241472013343e-08,
      2.7564817770307442e-08,  1.706357991874187e-08,   -9.781427018049596e-09,
      -3.4553772405807733e-09, 1.978019143488042e-09};
  return polynomial(1.0 - (8.0 / (x + 3.0)), kFit) / x;
}

HWY_NOINLINE HWY_FLATTEN inline Vec any_factorial_rest(Vec x) {
  const Vec log_x = log(select(x == 0.0, 1.0, x));
  const Vec rest = only(!(x == 0.0), mul_add(kLogTwoPi + log_x, 0.5, detail::stirling_fit(x)));
  const Mask small = (x > 0.0) & (x < 1.0);
  if (!any(small)) return rest;
  return select(small, detail::small_log_factorial(x) + (x * (1.0 - log_x)), rest);
}

}  // namespace detail

/// log x! - (x log x - x) for x >= 0: what is left of a count's log-probability at its own mean.
/// Most counts are small, and come from a table of it.
HWY_NOINLINE inline Vec log_factorial_rest(Vec x) {
  static constexpr std::size_t kTabled = 256;
  static const std::array<double, kTabled> table = []() HWY_ATTR {
    std::array<double, kTabled> values{};
    std::iota(values.begin(), values.end(), 0);
    for (std::size_t index = 0; index < kTabled; index += kLanes) {
      const Lanes at{index, kLanes};
      at.put(values.data(), detail::any_factorial_rest(at(values.data())));
    }
    return values;
  }();
  if (!all((x >= 0.0) & (x < kTabled) & (x == round(x)))) return detail::any_factorial_rest(x);
  const auto look_up = [](Register count) HWY_ATTR {
    const hn::RebindToSigned<Tag> indices;
    const auto rounded = hn::BitCast(indices, hn::Add(count, hn::Set(Tag(), detail::kRounder)));
    return hn::GatherIndex(Tag(), table.data(), hn::And(rounded, hn::Set(indices, kTabled - 1)));
  };
  return {look_up(x.low), look_up(x.high)};
}

/// The error of Stirling's formula: that rest, less log(2 pi x)/2.
HWY_NOINLINE inline Vec stirling_error(Vec x) {
  const Mask small = x < 1.0;
  const Vec error = detail::stirling_fit(x);
  if (!any(small)) return error;
  return select(small, log_factorial_rest(x) - (0.5 * (kLogTwoPi + log(x))), error);
}

inline Vec log_factorial(Vec x) {
  const Vec small = detail::small_log_factorial(x);
  return all(x <= 1.0) ? small
                       : select(x <= 1.0, small, mul_add(x, log(x) - 1.0, log_factorial_rest(x)));
}

inline Vec log_gamma(Vec x) {
  const Mask small = x < 1.0;
  return log_factorial(select(small, x, x - 1.0)) - only(small, log(x));
}

/// log Gamma(x) - (x log x - x). Its slope is -`digamma_gap`, and its curvature `trigamma_gap`.
inline Vec log_gamma_rest(Vec x) { return log_factorial_rest(x) - log(x); }

/// log x - digamma(x).
HWY_NOINLINE inline Vec digamma_gap(Vec x) {
  constexpr std::array kFit{
      0.08300610005749755,     0.0010283727609270783,   -0.0013818867540894353,
      0.0012022526101307927,   -0.0008716406786654977,  0.0005649746792908831,
      -0.00033820813907714726, 0.00019079695608142455,  -0.0001029829564390757,
      5.3845659916840036e-05,  -2.755417767103015e-05,  1.3914434678714026e-05,
      -6.9792026347284314e-06, 3.4921453205999484e-06,  -1.7442532635346058e-06,
      8.763220026933218e-07,   -4.567770391753199e-07,  2.3254239601220289e-07,
      -8.881627424289518e-08,  4.466757378620478e-08,   -6.853046702338665e-08,
      3.686960631809801e-08,   2.979366454013956e-08,   -1.6656215162866403e-08,
      -2.815147096457669e-08,  1.548468811643752e-08,   1.0138289014870576e-08,
      -5.599192906180648e-09,  -2.4349261462436446e-09, 1.3386950452831728e-09};
  const Mask small = x < 1.0;
  const Vec z = select(small, x + 1.0, x);
  const Vec gap = (0.5 + (polynomial(1.0 - (8.0 / (z + 3.0)), kFit) / z)) / z;
  return any(small) ? gap + only(small, log_excess(1.0 / x)) : gap;
}

/// trigamma(x) - 1/x.
HWY_NOINLINE inline Vec trigamma_gap(Vec x) {
  constexpr std::array kFit{
      0.16536946713941567,    0.004041197154698489,    -0.005323300743875573,
      0.004448881308842617,   -0.0030279337220601647,  0.0017969872162362382,
      -0.0009591376559325868, 0.00046943495210605195,  -0.00021397148603368745,
      9.210998216242942e-05,  -3.7928146127411895e-05, 1.5100811088768283e-05,
      -5.861176210346753e-06, 2.2311845832961685e-06,  -8.373672875103975e-07,
      3.100767060399304e-07,  -1.122167183174389e-07,  4.082410538455537e-08,
      -1.628150101906051e-08, 5.832064514899458e-09,   -1.0618005022593698e-09,
      3.823472518495025e-10,  -5.244219986541411e-10,  1.8427903039443632e-10};
  const Mask small = x < 1.0;
  const Vec z = select(small, x + 1.0, x);
  const Vec gap = (0.5 + (polynomial(1.0 - (8.0 / (z + 3.0)), kFit) / z)) / z / z;
  return gap + only(small, 1.0 / (square(x) * z));
}

inline Vec digamma(Vec x) { return log(x) - digamma_gap(x); }
inline Vec trigamma(Vec x) { return (1.0 / x) + trigamma_gap(x); }

/// digamma(x + step) - digamma(x).
HWY_NOINLINE inline Vec digamma_step(Vec x, Vec step) {
  const Vec plain = digamma_gap(x) - digamma_gap(x + step);
  const Mask near = step < 0.1 * x;
  if (!any(near)) return log1p(step / x) + plain;
  const auto slope = [&](double s) HWY_ATTR { return trigamma_gap(x + (s * step)); };
  return log1p(step / x) + select(near, step * gauss_mean<7>(slope), plain);
}

/// log(Gamma(x + step) / (Gamma(x) x^step)), which vanishes as x grows.
inline Vec log_gamma_step(Vec x, Vec step) {
  return (deviance_part(x + step, x) - (0.5 * log1p(step / x))) +
         (stirling_error(x + step) - stirling_error(x));
}

/// How far `log_gamma_rest` at b lies above its tangent at a.
HWY_NOINLINE inline Vec shape_divergence(Vec a, Vec b) {
  const Vec step = b - a;
  const auto bend = [&](double s) HWY_ATTR { return (1 - s) * trigamma_gap(a + (s * step)); };
  const Mask near = abs(step) < 0.1 * a;
  const Vec close = any(near) ? step * (step * gauss_mean<7>(bend)) : 0.0;
  if (all(near)) return close;
  // The rest is a multiple of -log x, which has its own form, and a part that is small.
  const Mask small = a < 1.0;
  const Vec multiple = select(small, 1.0, 0.5);
  const Vec rise = select(small, log_factorial_rest(b) - log_factorial_rest(a),
                          stirling_error(b) - stirling_error(a));
  return select(
      near, close,
      (multiple * deviance_part(a, b) / a) + rise + (step * (digamma_gap(a) - (multiple / a))));
}

/// The x with that `digamma_gap`. The gap's reciprocal is nearly linear, so Newton's method needs
/// few steps from the start of Minka (2002), "Estimating a gamma distribution".
HWY_NOINLINE inline Vec inverse_digamma_gap(Vec gap) {
  const Vec root = sqrt(square(gap - 3.0) + (24.0 * gap));
  Vec x = select(gap < 3.0, (3.0 - gap + root) / (12.0 * gap), 2.0 / (root + gap - 3.0));
  for (int step = 0; step < 3; ++step) {
    const Vec now = digamma_gap(x);
    x += ((now / gap) - 1.0) * now / trigamma_gap(x);
  }
  return x;
}

/// The x with that `digamma`, from the start of Minka (2000), "Estimating a Dirichlet
/// distribution".
HWY_NOINLINE inline Vec inverse_digamma(Vec y) {
  Vec x = select(y < -2.22, -1.0 / (y + kEuler), exp(y) + 0.5);
  for (int step = 0; step < 6; ++step) x += (y - digamma(x)) / trigamma(x);
  return x;
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
