// Draws by rejection, with other parameters in each lane.

#if defined(EXPFAM_SIMD_SAMPLERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_SAMPLERS_INL_H
#undef EXPFAM_SIMD_SAMPLERS_INL_H
#else
#define EXPFAM_SIMD_SAMPLERS_INL_H
#endif

#include "simd/gamma-inl.h"
#include "simd/random-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// body * exp(log_shrink). For a small shape the product itself often underflows.
struct GammaDraw {
  Vec body;
  Vec log_shrink;

  [[nodiscard]] Vec value() const { return any(log_shrink < 0.0) ? body * exp(log_shrink) : body; }
};

/// From gamma(shape, 1): Marsaglia and Tsang (2000), "A simple method for generating gamma
/// variables".
HWY_NOINLINE inline GammaDraw draw_gamma(Vec shape, Random& random) {
  const Mask small = shape < 1.0;
  const Vec d = select(small, shape + 1.0, shape) - (1.0 / 3);
  const Vec c = (1.0 / 3) / sqrt(d);
  const Vec body = random.until_accepted(everywhere(true), [&](Vec u, Vec v) HWY_ATTR {
    const Vec z = Level::of(u, false).normal();
    const Vec w = c * z;
    // Their bound, z^2/2 + d (1 - v + log v) with v = (1 + w)^3, in terms that do not cancel.
    const Vec bound = d * ((square(w) * (1.5 - w)) - (3.0 * log_excess(max(w, -1.0))));
    return std::pair(d * (1.0 + w) * square(1.0 + w), log(v) > bound);
  });
  Random boost = random.fork();
  return {body, any(small) ? only(small, -boost.exponential() / shape) : 0.0};
}

/// From beta(a, b), with its complement.
inline Mean<Vec> draw_beta(Vec a, Vec b, Random& random) {
  const GammaDraw first = draw_gamma(a, random);
  const GammaDraw second = draw_gamma(b, random);
  const Vec lead = first.log_shrink - second.log_shrink;
  const Vec x = GammaDraw{first.body, min(lead, 0.0)}.value();
  const Vec y = GammaDraw{second.body, min(-lead, 0.0)}.value();
  return {x / (x + y), y / (x + y)};
}

namespace detail {

/// Below this mean a count is found by adding up probabilities; the hats need it.
inline constexpr double kSmallMean = 10;

/// Inverts the distribution in which P(k + 1) / P(k) = (top - k fall) / (k + 1).
HWY_NOINLINE inline Vec count_up(Vec at_zero, Vec top, Vec fall, Mask wanted, Vec u) {
  Vec count = 0.0;
  Vec mass = only(wanted, at_zero);
  for (int k = 0;; ++k) {
    u = u - mass;
    mass = mass * (top - (k * fall)) * (1.0 / (k + 1));
    const Mask further = (u > 0.0) & (mass > 1e-30);
    if (!any(further)) return count;
    count += only(further, 1.0);
  }
}

/// The hat of Hoermann (1993), "The transformed rejection method for generating Poisson random
/// variables" and "The generation of binomial random variates".
struct Hat {
  Vec a;
  Vec b;
  Vec centre;
  Vec height;

  template <class LogMass>
  HWY_INLINE Vec draw(Vec most, Mask wanted, Random& random, const LogMass& log_mass) const {
    return random.until_accepted(wanted, [&](Vec uniform, Vec v) HWY_ATTR {
      const Vec u = uniform - 0.5;
      const Vec inverse = 1.0 / (0.5 - abs(u));
      const Vec k = floor(mul_add(mul_add(2.0 * a, inverse, b), u, centre));
      const Vec bar = v * height / mul_add(a, square(inverse), b);
      return std::pair(k, (k < 0.0) | (k > most) | (log(bar) > log_mass(clamp(k, 0.0, most))));
    });
  }
};

}  // namespace detail

inline Vec log_poisson(Vec k, Vec rate) { return -deviance_part(k, rate) - log_factorial_rest(k); }

HWY_NOINLINE inline Vec draw_poisson(Vec rate, Random& random) {
  const Mask small = rate < detail::kSmallMean;
  const Vec b = mul_add(sqrt(rate), 2.53, 0.931);
  const detail::Hat hat{mul_add(b, 0.02483, -0.059), b, rate + 0.43, 1.1239 + (1.1328 / (b - 3.4))};
  // Beyond 2^100 the spread is below the spacing of doubles.
  const Mask hatted = (!small) & (rate < 0x1p100);
  const Vec large =
      hat.draw(kLargest, hatted, random, [&](Vec k) HWY_ATTR { return log_poisson(k, rate); });
  Random branch = random.fork();
  if (!any(small)) return select(hatted, large, rate);
  const Vec counted = detail::count_up(exp(-min(rate, 20.0)), rate, 0.0, small, branch.uniform());
  return select(small, counted, select(hatted, large, rate));
}

HWY_NOINLINE inline Vec draw_binomial(Vec n, Mean<Vec> chance, Random& random) {
  const Vec p = min(chance.value, chance.complement);
  const Vec q = max(chance.value, chance.complement);
  const Vec mean = n * p;
  const Mask small = mean < detail::kSmallMean;
  Random branch = random.fork();
  Vec count = 0.0;
  if (any(small)) {
    count =
        detail::count_up(exp(only(small, n * log1p(-p))), mean / q, p / q, small, branch.uniform());
  }
  const Vec sd = sqrt(mean * q);
  const Vec b = mul_add(sd, 2.53, 1.15);
  const detail::Hat hat{mul_add(b, 0.0248, mul_add(p, 0.01, -0.0873)), b, mean + 0.5,
                        (2.83 + (5.1 / b)) * sd};
  const auto log_mass = [&](Vec k)
                            HWY_ATTR { return log_poisson(k, mean) + log_poisson(n - k, n * q); };
  const Vec at_mode = all(small) ? 0.0 : log_mass(floor(mean + p));
  count += hat.draw(n, !small, random, [&](Vec k) HWY_ATTR { return log_mass(k) - at_mode; });
  return select(chance.value > chance.complement, n - count, count);
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
