#if defined(EXPFAM_FAMILIES_SCALAR_STUDENTT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_STUDENTT_INL_H
#undef EXPFAM_FAMILIES_SCALAR_STUDENTT_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_STUDENTT_INL_H
#endif

#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

struct StudentT {
  Vec df;
  Vec loc;
  Vec scale;

  static FamilyFacts facts() {
    return {.title = "StudentT",
            .parameters = {{"df", Domain::kPositive},
                           {"loc", Domain::kReal, Role::kLocation},
                           {"scale", Domain::kPositive}},
            .exponential = false,
            .limit = "normal"};
  }
  /// t^2/df. Where it would overflow it is held, and the deficit is the logarithm of the rest.
  Held ratio(Vec x) const {
    const Vec t = abs(x - loc) / scale;
    const Vec value = t * (t / df);
    const Mask huge = value > 1e300;
    if (HWY_LIKELY(!any(huge))) return {value, 0.0};
    return {min(value, 1e300),
            only(huge, (2.0 * log_ratio(abs(x - loc), scale)) - log(df) - std::log(1e300))};
  }

  Ends support() const { return {}; }
  Vec log_constant() const {
    return log_gamma_step(0.5 * df, 0.5) - (0.5 * kLogTwoPi) - log(scale);
  }
  Vec log_density(Vec x, Vec constant) const {
    const Held r = ratio(x);
    return constant - (0.5 * (df + 1.0) * (log1p(r.value) + r.deficit));
  }
  Tail tail(Vec x) const {
    const Held r = ratio(x);
    const Tail both = beta_tail(0.5 * df, 0.5, 1.0 / (1.0 + r.value), r.value / (1.0 + r.value));
    return {only(!both.upper, both.log_part - (0.5 * df * r.deficit)),
            0.5 * select(both.upper, both.on_side(everywhere(false)), both.factor), x > loc};
  }
  /// Wallace (1959), "Bounds on normal approximations to Student's and the chi-square
  /// distributions".
  Vec guess(Level level) const {
    const Vec z = level.normal() * (df + 0.375) / (df + 0.125);
    Vec squared = expm1(square(z) / df);
    if (any(squared > 10.0)) {  // the power that the tail ends in bounds it
      const Vec log_front = log_gamma_step(0.5 * df, 0.5) - (0.5 * (kLogTwoPi + log(df)));
      squared = select(squared > 10.0, min(squared, exp(2.0 * (log_front - log(level.tail)) / df)),
                       squared);
    }
    return loc + (select(level.upper, scale, -scale) * sqrt(df * squared));
  }
  Vec draw(Random& random) const {
    const GammaDraw precision = draw_gamma(0.5 * df, random);
    const Vec t = random.normal(3) * sqrt(0.5 * df / precision.body);
    return loc + (scale * (t / GammaDraw{1.0, 0.5 * precision.log_shrink}.value()));
  }
  Vec mean() const { return select(df > 1.0, loc, kNaN); }
  Vec variance() const {
    return select(df > 2.0, square(scale) * (df / (df - 2.0)), mean() + kInfinity);
  }
  Vec entropy() const { return (0.5 * (df + 1.0) * digamma_step(0.5 * df, 0.5)) - log_constant(); }
  /// Over all the points, and with heavy tails over each cluster of them.
  static std::vector<Values> starts(const Sample& sample) {
    constexpr int kParts = 16;
    std::array<double, kParts> at{};
    for (int k = 0; k < kParts; ++k) at[k] = sample_quantile(sample, (k + 0.5) / kParts);
    const double spread =
        at[12] > at[3] ? at[12] - at[3] : std::sqrt(mean_and_variance(sample).variance);
    std::vector<Values> list{{{4}, {std::midpoint(at[7], at[8])}, {spread / 1.5}}};
    for (int k = 0; k < kParts; ++k) {
      const double width = at[std::min(k + 2, kParts - 1)] - at[std::max(k - 2, 0)];
      if (k == 0 || at[k] > at[k - 1])
        list.push_back({{0.8}, {at[k]}, {width > 0 ? width : spread}});
    }
    return list;
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
