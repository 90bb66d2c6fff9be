// The incomplete gamma and beta functions. The former is a limit of the latter, so one method
// serves both: the continued fraction of DiDonato and Morris (1992), "Significant digit computation
// of the incomplete beta function ratios"; a series for a small shape; and quadrature where two
// large shapes would make the fraction long.

#if defined(EXPFAM_SIMD_INCOMPLETE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_INCOMPLETE_INL_H
#undef EXPFAM_SIMD_INCOMPLETE_INL_H
#else
#define EXPFAM_SIMD_INCOMPLETE_INL_H
#endif

#include "simd/gamma-inl.h"
#include "simd/tail-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

namespace detail {

/// The tail of beta(a, b) below x, in terms that stay finite as a or b runs to infinity.
struct LowerTail {
  Vec inverse_a;
  Vec x;
  Vec bx;
  /// a - (a + b) x: how far x lies below the mean.
  Vec shortfall;
};

inline constexpr double kNegligibleTerm = 2e-17;

/// The tail over x^a (1 - x)^b / B(a, b), by Steed's algorithm. A lane stops changing once it
/// has converged, so it does not depend on its neighbours.
HWY_NOINLINE inline Vec tail_fraction(const LowerTail& tail, Mask wanted) {
  constexpr int kMostTerms = 500;  // at most 130 are needed
  const auto [e, x, bx, shortfall] = tail;
  Vec before = 1.0 / (1.0 + e);
  Vec sum = (shortfall + 1.0) * before;
  Vec term = only(wanted, 1.0);
  Vec ratio = 1.0;
  for (int k = 1; k < kMostTerms; ++k) {
    const Vec m = k;
    const Vec after = 1.0 / mul_add(e, (2 * k) + 1, 1.0);
    const Vec shared = m * (bx - (m * x)) * before;
    const Vec numerator =
        mul_add(e, k - 1, 1.0) * mul_add(mul_add(x, k - 1, bx), e, x) * before * shared;
    const Vec denominator = mul_add(mul_add(m, e, 1.0) * after,
                                    mul_add(m, 2.0 - x, shortfall + 1.0), mul_add(shared, e, m));
    const Vec carried = k == 1 ? numerator : -numerator * ratio;
    ratio = 1.0 / (k == 1 ? denominator : denominator - carried);
    term = term * carried * ratio;
    const Mask moving = abs(term) > kNegligibleTerm * sum;
    if (!any(moving)) break;
    term = only(moving, term);
    sum += term;
    before = after;
  }
  return 1.0 / sum;
}

/// The sum over n >= 1 of (1 - b) ... (n - b) x^n / (n! (a + n)).
HWY_NOINLINE inline Vec tail_series(Vec a, Vec x, Vec bx, Mask wanted) {
  constexpr int kMostTerms = 200;  // x is below 2/3, and bx below 2
  Vec sum = 0.0;
  Vec term = only(wanted, 1.0);
  for (int n = 1; n < kMostTerms && any(abs(term) > 0.0); ++n) {
    term = term * (x - (bx * (1.0 / n)));
    term = only(abs(term) > kNegligibleTerm * abs(sum), term);
    sum += term / (a + n);
  }
  return sum;
}

/// The integral over s >= 0 of the density of the logit, s below the point, over that at the point.
/// `rare` is the smaller of x and 1 - x, `count` is (a + b) times it, and `sign` is -1 if it is x.
HWY_NOINLINE inline Vec tail_integral(Vec shortfall, Vec rare, Vec count, Vec sign) {
  constexpr double kDepth = 44;  // to the second order; the true fall is at least 37
  const Vec curvature = count * (1.0 - rare);
  const Vec reach = 2 * kDepth / (shortfall + sqrt(square(shortfall) + (2 * kDepth * curvature)));
  const bool beta = any(rare > 0.0);
  const Vec total = only(rare > 0.0, count / rare);
  return reach * gauss_mean<25>([&](double node) HWY_ATTR {
           const Vec s = node * reach;
           const Vec excess = exp_excess(sign * s);
           const Vec fall = mul_add(shortfall, s, count * excess);
           return exp(beta ? (total * log_excess(rare * mul_add(sign, s, excess))) - fall : -fall);
         });
}

/// Below this shape a lower tail can be so close to 1 that the upper needs the series.
inline constexpr double kSmallShape = 0.25;

/// Whether quadrature is quicker than the fraction, with `variance` that of the shortfall.
HWY_INLINE Mask near_large_mean(Vec shortfall, Vec variance) {
  return (variance > 400.0) & (square(shortfall) < 6.0 * variance);
}

}  // namespace detail

/// A tail of gamma(a, 1) at z > 0.
HWY_NOINLINE inline Tail gamma_tail(Vec a, Vec z) {
  const Mask upper = (z - a) > 1.0;
  const Vec shortfall = select(upper, z - a, a - z);
  const Mask series = (!upper) & (a < detail::kSmallShape);
  const Mask integral = detail::near_large_mean(shortfall, a);
  const detail::LowerTail lower{only(!upper, 1.0 / a), only(upper, 1.0), select(upper, a, z),
                                shortfall};
  Vec ratio = detail::tail_fraction(lower, !(series | integral));
  if (any(integral)) {
    ratio =
        select(integral, detail::tail_integral(shortfall, 0.0, z, select(upper, 1.0, -1.0)), ratio);
  }
  const Tail tail{-deviance_part(a, z) - stirling_error(a), sqrt(a * (0.5 / kPi)) * ratio, upper};
  if (!any(series)) return tail;
  const Vec log_lower = (a * log(z)) - detail::small_log_factorial(a) +
                        log1p(a * detail::tail_series(a, 0.0, z, series));
  return select(series, {log_lower, 1.0, upper}, tail);
}

/// A tail of beta(a, b) at x, where y = 1 - x, and both are positive.
HWY_NOINLINE inline Tail beta_tail(Vec a, Vec b, Vec x, Vec y) {
  const Vec total = a + b;
  const Vec below = (a * y) - (b * x);
  const Mask upper = below + (y - x) < 0.0;
  const Vec own = select(upper, b, a);
  const Vec other = select(upper, a, b);
  const Vec at = select(upper, y, x);
  const Vec variance = a * (b / total);
  const detail::LowerTail lower{1.0 / own, at, other * at, select(upper, -below, below)};
  const Mask series = own < detail::kSmallShape;
  const Mask integral = detail::near_large_mean(below, variance);
  Vec ratio = detail::tail_fraction(lower, !(series | integral));
  if (any(integral)) {
    const Vec rare = min(x, y);
    const Vec sign = select(at == rare, -1.0, 1.0);
    ratio =
        select(integral, detail::tail_integral(lower.shortfall, rare, total * rare, sign), ratio);
  }
  const Vec errors = stirling_error(total) - stirling_error(a) - stirling_error(b);
  const Tail tail{errors - deviance_part(a, total * x) - deviance_part(b, total * y),
                  sqrt(variance * (0.5 / kPi)) * ratio, upper};
  if (!any(series)) return tail;
  const auto slope = [&](double s) HWY_ATTR { return digamma(other + 1.0 + (s * own)); };
  const Vec log_lower = (own * (log(at) + gauss_mean<7>(slope))) - log1p(own / other) -
                        detail::small_log_factorial(own) +
                        log1p(own * detail::tail_series(own, at, lower.bx, series));
  return select(series, {log_lower, 1.0, upper}, tail);
}

/// exp(z) times the exponential integral E1(z).
inline Vec scaled_exponential_integral(Vec z) {
  const Mask small = z < 1.0;
  const Vec near = exp(z) * (-kEuler - log(z) - detail::tail_series(0.0, 0.0, z, small));
  const Vec far = detail::tail_fraction({0.0, 1.0, 0.0, z}, !small);
  return select(small, near, far);
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
