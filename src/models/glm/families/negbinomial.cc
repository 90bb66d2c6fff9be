// Counts with the variance mean + mean^2 / theta. An infinite theta is Poisson's family.

#include "models/glm/families/list.h"
#include "models/glm/likelihood.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/glm/families/negbinomial.cc"
#include <hwy/foreach_target.h>

#include "simd/gamma-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

class Form final : public DevianceForm {
 public:
  Form()
      : DevianceForm({.name = "negbinomial",
                      .support = DevianceFacts::Support::kCounts,
                      .means = {0, kInfinity},
                      .links = {"log", "identity", "sqrt"}}) {}

  /// That of y successes and theta failures, in which nothing cancels.
  void unit_deviance(const double* y, Means means, std::span<double> out) const override {
    const double theta = means.shape;
    fill(out, [=](Lanes at) HWY_ATTR {
      const Vec mean = at(means.value);
      if (std::isinf(theta)) return 2.0 * deviance_part(at(y), mean);
      const Vec ratio = (at(y) + theta) / (mean + theta);
      return 2.0 * (deviance_part(at(y), mean * ratio) + deviance_part(theta, theta * ratio));
    });
  }
  void variance(Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR {
      return at(means.value) * mul_add(at(means.value), 1 / means.shape, 1.0);
    });
  }
  void variance_slope(Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return mul_add(at(means.value), 2 / means.shape, 1.0); });
  }
  /// The precision is theta.
  void saturated_log_density(const double* y, const double* precision,
                             std::span<double> out) const override {
    for_long_lanes(out.size(), [=](Lanes at) HWY_ATTR {
      const Vec theta = at.repeating(precision);
      const Vec rest =
          stirling_error(theta + at(y)) - stirling_error(theta) - (0.5 * log1p(at(y) / theta));
      at.put(out.data(), only(theta < kInfinity, rest) - log_factorial_rest(at(y)));
    });
  }
};

class NegBinomialLikelihood final : public GlmLikelihood {
 public:
  using GlmLikelihood::GlmLikelihood;

  void evaluate(const LikelihoodTile& tile, RowTotals& totals) const override {
    GlmLikelihood::evaluate(tile, totals);
    if (tile.by_shape != nullptr) differentiate(tile, totals);
  }

 private:
  HWY_FLATTEN void differentiate(const LikelihoodTile& tile, RowTotals& totals) const {
    const Linked linked(*regression().link, tile.predictors[0], tile.count);
    const Vec theta = tile.shape;
    const Vec gap = digamma_gap(theta);
    const Vec gap_slope = trigamma_gap(theta);
    std::array sums = zeros<2>();
    for_long_lanes(tile.count, [&](Lanes at) HWY_ATTR {
      const Vec weight = at(tile.weights);
      const Vec mean = at(linked.mean.data());
      const Vec seen = theta + at(tile.response);
      const Vec expected = theta + mean;
      const Vec miss = (at(tile.response) - mean) / expected;
      const Vec score =
          theta * (gap - digamma_gap(seen) - (deviance_part(expected, seen) / expected));
      const Vec weighted = only(weight > 0.0, weight * score);
      sums[0] += weighted;
      if (tile.detail != Detail::kAll) return;
      const Vec information =
          (square(theta) * (gap_slope - trigamma_gap(seen) - (square(miss) / seen))) - score;
      at.put(tile.by_shape->score.data(), weighted);
      at.put(tile.by_shape->cross.data(),
             only(weight > 0.0, -at(tile.scores[0]) * mean / expected));
      sums[1] += only(weight > 0.0, weight * information);
    });
    totals.shape_score += lane_sum(sums[0]);
    totals.shape_information += lane_sum(sums[1]);
  }
};

RegressionFamily make_negbinomial() {
  static const Form* const form = new Form;
  return {&form->facts(),
          form,
          make_likelihood<NegBinomialLikelihood>,
          {.name = "theta",
           .range = {0, kInfinity},
           .search = {1e-12, 1e8},
           .start = 1,
           .limit = "poisson",
           .too_low = "nearly all counts are 0"}};
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(make_negbinomial);

RegressionFamily negbinomial_family() { return HWY_DYNAMIC_DISPATCH(make_negbinomial)(); }

}  // namespace expfam
#endif
