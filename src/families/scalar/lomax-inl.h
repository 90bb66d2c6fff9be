#if defined(EXPFAM_FAMILIES_SCALAR_LOMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_LOMAX_INL_H
#undef EXPFAM_FAMILIES_SCALAR_LOMAX_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_LOMAX_INL_H
#endif

#include "families/scalar/exponential-inl.h"
#include "simd/special.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// An exponential whose rate is gamma(shape, scale).
struct Lomax {
  Vec shape;
  Vec scale;

  static FamilyFacts facts() {
    return {.title = "Lomax",
            .parameters = {{"shape", Domain::kPositive}, {"scale", Domain::kPositive}},
            .exponential = false,
            .limit = "exponential"};
  }
  /// log(1 + x/scale), which is exponential(shape).
  Vec growth(Vec x) const {
    const Mask huge = x / scale > 1e300;
    return HWY_LIKELY(!any(huge)) ? log1p(x / scale)
                                  : select(huge, log_ratio(x, scale), log1p(x / scale));
  }

  Ends support() const { return {0.0}; }
  Vec log_constant() const { return log_ratio(shape, scale); }
  Vec log_density(Vec x, Vec constant) const { return constant - ((shape + 1.0) * growth(x)); }
  Tail tail(Vec x) const {
    return hazard_tail(shape * growth(x), [&]() HWY_ATTR {
      return log(shape) + select(x < 1e-17 * scale, log_ratio(x, scale), log(growth(x)));
    });
  }
  Vec quantile(Level level) const { return scale * expm1(level.exponential() / shape); }
  Vec mean() const { return select(shape > 1.0, scale / (shape - 1.0), kInfinity); }
  Vec variance() const {
    return select(shape > 2.0, square(mean()) * (shape / (shape - 2.0)), kInfinity);
  }
  Vec entropy() const { return 1.0 + (1.0 / shape) - log_constant(); }
  /// Scales from far below the mean to far above it, each with its likeliest shape.
  static std::vector<Values> starts(const Sample& sample) {
    const double mean = mean_and_variance(sample).mean;
    const double low = sample_quantile(sample, 0.05);
    std::vector<Values> list;
    Vector growths(sample.size);
    const double least = low > 0 ? low / 4 : mean / 1000;
    for (int k = 0; k <= 10; ++k) {
      const double guess = least * std::pow(100 * mean / least, k / 10.0);
      for (std::size_t i = 0; i < sample.size; ++i) growths[i] = sample.points[i] / guess;
      log1p_each(growths);
      list.push_back(
          {{1 / mean_and_variance({growths.data(), sample.size, 1, sample.weights}).mean},
           {guess}});
    }
    return list;
  }
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
