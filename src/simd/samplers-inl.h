// Draws by rejection, with other parameters in each lane. Each function makes one attempt, and
// gives NaN where that is rejected.

#if defined(EXPFAM_SIMD_SAMPLERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_SAMPLERS_INL_H
#undef EXPFAM_SIMD_SAMPLERS_INL_H
#else
#define EXPFAM_SIMD_SAMPLERS_INL_H
#endif

#include "simd/gamma-inl.h"
#include "simd/random.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The random numbers for one attempt at each of some points. A formula names each number that it
/// uses by a slot, and the first call for a slot makes it for all the points.
class Random {
 public:
  static constexpr std::uint32_t kSlots = 8;

  HWY_INLINE Random(Stream stream, std::uint32_t attempt, std::size_t count)
      : stream_(stream), first_use_(attempt * kSlots), count_(count) {}

  HWY_INLINE void move_to(Lanes at) { at_ = at; }
  HWY_INLINE Vec uniform(std::uint32_t slot) { return get(slot, draw_uniform); }
  HWY_INLINE Vec normal(std::uint32_t slot) { return get(slot, draw_normal); }
  HWY_INLINE Vec exponential(std::uint32_t slot) { return -log(uniform(slot)); }

 private:
  HWY_INLINE Vec get(std::uint32_t slot, decltype(draw_uniform) make) {
    if (HWY_UNLIKELY(!made_[slot]))
      make(stream_, first_use_ + slot, std::span(numbers_[slot]).first(count_));
    made_[slot] = true;
    return at_.repeating(numbers_[slot].data());
  }

  Stream stream_;
  std::uint32_t first_use_;
  std::size_t count_;
  Lanes at_{};
  std::array<bool, kSlots> made_{};
  std::array<std::array<double, Family::kBlock>, kSlots> numbers_;
};

/// body * exp(log_shrink). For a small shape the product itself often underflows.
struct GammaDraw {
  Vec body;
  Vec log_shrink;

  [[nodiscard]] HWY_INLINE Vec value() const {
    return any(log_shrink < 0.0) ? body * exp(log_shrink) : body;
  }
};

/// From gamma(shape, 1), with three slots: Marsaglia and Tsang (2000), "A simple method for
/// generating gamma variables".
HWY_NOINLINE HWY_FLATTEN inline GammaDraw draw_gamma(Vec shape, Random& random,
                                                     std::uint32_t slot = 0) {
  const Mask small = shape < 1.0;
  const Vec d = select(small, shape + 1.0, shape) - (1.0 / 3);
  const Vec z = random.normal(slot);
  const Vec w = z / sqrt(9.0 * d);
  const Vec u = random.uniform(slot + 1);
  // Their bound on log u is z^2/2 + d (1 - v + log v), with v = (1 + w)^3. That is -3 d times the
  // series of log(1 + w) from its fourth term on, and so above this:
  const Mask sure = (u - 1.0) * (1.0 + min(w, 0.0)) < -0.75 * d * square(square(w));
  Mask accepted = sure & (w > -1.0);
  if (!all(accepted))
    accepted = log(u) < d * ((square(w) * (1.5 - w)) - (3.0 * log_excess(max(w, -0.999999))));
  return {select(accepted & (w > -1.0), d * (1.0 + w) * square(1.0 + w), kNaN),
          any(small) ? only(small, -random.exponential(slot + 2) / shape) : 0.0};
}

/// From beta(a, b), with its complement.
HWY_INLINE Mean<Vec> draw_beta(Vec a, Vec b, Random& random) {
  const GammaDraw first = draw_gamma(a, random, 0);
  const GammaDraw second = draw_gamma(b, random, 3);
  const Vec lead = first.log_shrink - second.log_shrink;
  const Vec x = GammaDraw{first.body, min(lead, 0.0)}.value();
  const Vec y = GammaDraw{second.body, min(-lead, 0.0)}.value();
  return {x / (x + y), y / (x + y)};
}

inline Vec log_poisson(Vec k, Vec rate) { return -deviance_part(k, rate) - log_factorial_rest(k); }

namespace detail {

/// Below this mean a count is found by adding up probabilities; the hats need it.
inline constexpr double kSmallMean = 10;

/// Inverts the distribution in which P(k + 1) / P(k) = (top - k fall) / (k + 1).
HWY_NOINLINE inline Vec count_up(Vec at_zero, Vec top, Vec fall, Mask wanted, Vec u) {
  Vec count = 0.0;
  Vec mass = only(wanted, at_zero);
  for (double k = 0;; ++k) {
    u = u - mass;
    mass = mass * ((top - (k * fall)) * (1 / (k + 1)));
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
  HWY_INLINE Vec draw(Vec most, Random& random, const LogMass& log_mass) const {
    const Vec u = random.uniform(0) - 0.5;
    const Vec inverse = 1.0 / (0.5 - abs(u));
    const Vec k = floor(mul_add(mul_add(2.0 * a, inverse, b), u, centre));
    const Vec bar = random.uniform(1) * height / mul_add(a, square(inverse), b);
    return select((k >= 0.0) & (k <= most) & (log(abs(bar)) <= log_mass(clamp(k, 0.0, most))), k,
                  kNaN);
  }
};

}  // namespace detail

HWY_NOINLINE HWY_FLATTEN inline Vec draw_poisson(Vec rate, Random& random) {
  const Mask small = rate < detail::kSmallMean;
  const Vec counted =
      any(small) ? detail::count_up(exp(-min(rate, 20.0)), rate, 0.0, small, random.uniform(0))
                 : 0.0;
  if (all(small)) return counted;
  const Vec b = mul_add(sqrt(rate), 2.53, 0.931);
  const detail::Hat hat{mul_add(b, 0.02483, -0.059), b, rate + 0.43, 1.1239 + (1.1328 / (b - 3.4))};
  const Vec large =
      hat.draw(kLargest, random, [&](Vec k) HWY_ATTR { return log_poisson(k, rate); });
  return select(small, counted,
                select(rate < 0x1p100, large, rate));  // its spread is then below an ulp
}

HWY_NOINLINE HWY_FLATTEN inline Vec draw_binomial(Vec n, Mean<Vec> chance, Random& random) {
  const Vec p = min(chance.value, chance.complement);
  const Vec q = max(chance.value, chance.complement);
  const Vec mean = n * p;
  const Mask small = mean < detail::kSmallMean;
  Vec count = any(small) ? detail::count_up(exp(only(small, n * log1p(-p))), mean / q, p / q, small,
                                            random.uniform(0))
                         : 0.0;
  if (!all(small)) {
    const Vec sd = sqrt(mean * q);
    const Vec b = mul_add(sd, 2.53, 1.15);
    // The hat is for the mass over that at the mode, for which Stirling's formula gives this bound.
    const auto log_mass = [&](Vec k)
                              HWY_ATTR { return log_poisson(k, mean) + log_poisson(n - k, n * q); };
    const Vec most_by_sd = (1.0 + (0.13 / square(sd))) / (2 * kPi * sqrt(n));
    const detail::Hat hat{mul_add(b, 0.0248, mul_add(p, 0.01, -0.0873)), b, mean + 0.5,
                          (2.83 + (5.1 / b)) * most_by_sd};
    count = select(small, count, hat.draw(n, random, log_mass));
  }
  return select(chance.value > chance.complement, n - count, count);
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
