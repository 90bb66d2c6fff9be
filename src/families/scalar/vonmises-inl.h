#if defined(EXPFAM_FAMILIES_SCALAR_VONMISES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_VONMISES_INL_H
#undef EXPFAM_FAMILIES_SCALAR_VONMISES_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_VONMISES_INL_H
#endif

#include "families/polar.h"
#include "families/scalar/formulas-inl.h"
#include "simd/bessel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// Any angle has a density. The rest is for the angles within pi of the mean.
struct VonMises {
  Vec mu;
  Vec kappa;

  static FamilyFacts facts() {
    return {.title = "VonMises",
            .parameters = {{"mean", Domain::kReal}, {"kappa", Domain::kNonNegative}},
            .space = Space::kCircle,
            .gap = Gap::kSquare,
            .ranked = false};
  }
  Polar polar() const { return {2, first_lane(kappa)}; }
  static Vec angle(Vec x, Vec y) {
    const double value = std::atan2(first_lane(y), first_lane(x));
    return value == -kPi ? kPi : value;
  }

  Ends support() const { return {mu - kPi, mu + kPi}; }
  Vec log_constant() const { return -kLogTwoPi - log_scaled_bessel(kappa); }
  Vec log_density(Vec x, Vec constant) const {
    return constant - (2.0 * kappa * square(sin(0.5 * (x - mu))));
  }
  /// By quadrature, out to the end or to where the density has fallen by exp(-38).
  HWY_FLATTEN Tail tail(Vec x) const {
    const Vec depth = abs(x - mu);
    const Vec sine = sin(0.5 * depth);
    const Vec gain = 19.0 / kappa;
    const Vec last = square(sine) + gain;
    const Vec v = gain / (sqrt(last * (1.0 - square(sine))) + (sine * sqrt(1.0 - last)));
    const Vec reach =
        select(last < 1.0, 2.0 * atan(v / sqrt(1.0 - square(v))), max(kPi - depth, 0.0));
    const Turn start{-2.0 * kappa * sin(depth), -2.0 * kappa * (1.0 - (2.0 * square(sine)))};
    const auto ratio = [&](double node) HWY_ATTR {
      const Turn half = small_turn((0.5 * node) * reach);
      return exp(half.sine * mul_add(start.sine, half.cosine, start.cosine * half.sine));
    };
    const Vec mean_ratio = all(kappa < 5.0) ? gauss_mean<20>(ratio) : gauss_mean<25>(ratio);
    const Tail beyond{log_density(x, log_constant()), reach * mean_ratio, x > mu};
    return select(depth == 0.0, {0.0, 0.5, x > mu}, beyond);
  }
  Vec guess(Level level) const {
    const Vec depth =
        min(normal_depth(level.tail) / sqrt(kappa + 1e-300), kPi * (1.0 - (2.0 * level.tail)));
    return mu + select(level.upper, depth, -depth);
  }
  /// Best and Fisher (1979), "Efficient simulation of the von Mises distribution", in the terms of
  /// Wood's method (see vmf.cc), which do not cancel.
  Vec draw(Random& random) const {
    const Vec b = 0.5 / (kappa + select(kappa < 1e100, sqrt(square(kappa) + 0.25), kappa));
    const auto [sine, cosine] = small_turn(kPi * (random.uniform(0) - 0.5));
    const Vec d = square(cosine) + (b * square(sine));
    const Vec lead = 2.0 * kappa * b * ((1.0 / (1.0 + b)) - (square(sine) / d));
    const Mask accepted = 2.0 * d * random.uniform(1) < (1.0 + b) * exp(max(lead, -600.0));
    return select(accepted, mul_add(2.0, atan(sqrt(b) * sine / cosine), mu), kNaN);
  }
  Vec mean() const { return mu; }
  Vec variance() const {
    return each_lane(kappa, [](double k) { return Polar(2, k).mean_square_angle; });
  }
  Vec entropy() const { return bessel_shortfall(kappa) - log_constant(); }

  Two statistics(Vec x) const { return {cos(x), sin(x)}; }
  Two natural() const { return {kappa * cos(mu), kappa * sin(mu)}; }
  Vec log_partition() const { return kappa - log_constant(); }
  Two expectation() const { return {polar().length * cos(mu), polar().length * sin(mu)}; }
  Vector fisher() const {
    return polar().covariance(Vector{first_lane(cos(mu)), first_lane(sin(mu))});
  }
  VonMises from_natural(Two natural) const {
    return {angle(natural[0], natural[1]),
            std::hypot(first_lane(natural[0]), first_lane(natural[1]))};
  }
  Summary centre(const Vector& expectation) const { return centre_directions(expectation); }
  VonMises match(const Summary& points) const {
    return {angle(points.mean[0], points.mean[1]), match_concentration(points)};
  }
  Vec divergence(const VonMises& q) const {
    return polar().divergence(q.polar(), first_lane(2.0 * square(sin(0.5 * (mu - q.mu)))));
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
