// Shares strictly between 0 and 1, with the variance mean (1 - mean) / (1 + precision): Ferrari and
// Cribari-Neto (2004), "Beta regression for modelling rates and proportions".

#include "models/glm/families/list.h"
#include "models/glm/likelihood.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/glm/families/beta.cc"
#include <hwy/foreach_target.h>

#include "simd/gamma-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// A beta is two gammas given their sum. This is one's part in the log-density and its derivatives.
struct Side {
  /// Without `curved`, the curvature is only roughly right.
  Side(Vec share, Vec mean, Vec precision, bool curved) : shape(mean * precision) {
    const Vec gap = digamma_gap(shape);
    const Vec surprise = precision * deviance_part(mean, share);
    log_density = -surprise - log_gamma_rest(shape) - log(share);
    by_shape = gap - log_ratio(mean, share);
    by_precision = (shape * gap) - surprise;
    bend = curved ? shape * trigamma_gap(shape) : gap;
  }

  Vec shape;
  Vec log_density;
  Vec by_shape;
  /// By the precision's logarithm.
  Vec by_precision;
  /// shape * trigamma(shape) - 1.
  Vec bend;
};

class BetaLikelihood final : public Likelihood {
 public:
  using Likelihood::Likelihood;

  HWY_FLATTEN void evaluate(const LikelihoodTile& tile, RowTotals& totals) const override {
    const Linked linked(*regression().link, tile.predictors[0], tile.count);
    const Vec precision = tile.shape;
    const Vec constant = log_gamma_rest(precision);
    const Vec own_score = precision * digamma_gap(precision);
    const Vec own_information = square(precision) * trigamma_gap(precision);
    const bool curved = tile.information != Information::kNone ||
                        (tile.by_shape != nullptr && tile.detail == Detail::kAll);
    std::array sums = zeros<6>();
    for_long_lanes(tile.count, [&](Lanes at) HWY_ATTR {
      const Vec weight = at(tile.weights);
      const auto weighted = [&](Vec value) HWY_ATTR { return only(weight > 0.0, weight * value); };
      const Vec y = at.repeating(tile.response);
      const Vec mean = at.repeating(linked.mean.data());
      const Vec complement = at.repeating(linked.complement.data());
      const Vec slope = at(linked.slope.data());
      const Side a(y, mean, precision, curved);
      const Side b(1.0 - y, complement, precision, curved);
      const Vec log_density =
          a.log_density + b.log_density + constant - at(linked.shortfall.data());
      const Vec curvature =
          weighted(precision * slope *
                   ((slope * (1.0 + a.bend) / mean) + (slope * (1.0 + b.bend) / complement)));
      const Vec pearson = weighted(square(y - mean) * (1.0 + precision) / (mean * complement));
      at.put(tile.scores[0], weighted(precision * slope * (a.by_shape - b.by_shape)));
      at.put(tile.curvatures[0], curvature);
      sums[0] += weighted(-2.0 * log_density);
      if (tile.deviances != nullptr) at.put(tile.deviances, weighted(-2.0 * log_density));
      sums[1] += pearson;
      sums[2] += curvature;
      sums[3] += curvature * square(at(tile.predictors[0]));
      if (tile.by_shape != nullptr) {
        const Vec score = weighted(a.by_precision + b.by_precision - own_score);
        at.put(tile.by_shape->score.data(), score);
        at.put(tile.by_shape->cross.data(), weighted(precision * slope * (a.bend - b.bend)));
        sums[4] += score;
        sums[5] += weighted((a.shape * a.bend) + (b.shape * b.bend) - own_information);
      }
      if (tile.residuals != nullptr) {
        at.put(tile.residuals->mean.data(), mean);
        at.put(tile.residuals->pearson.data(), pearson);
        // The likelihood is not quite highest where the mean is the response.
        at.put(tile.residuals->deviance.data(),
               weighted(2.0 * abs(at_response(y, precision) + constant - log_density)));
      }
    });
    if (tile.information == Information::kHessian) observe(linked, tile, sums[4], sums[5]);
    totals.add({.deviance = lane_sum(sums[0]),
                .pearson = lane_sum(sums[1]),
                .information = lane_sum(sums[2]),
                .weighted_squares = lane_sum(sums[3]),
                .shape_score = lane_sum(sums[4]),
                .shape_information = lane_sum(sums[5])});
  }

 private:
  /// The parameters of the shapes are natural, so only the chain rule adds to what is expected.
  void observe(const Linked& linked, const LikelihoodTile& tile, Vec score,
               Vec& information) const {
    TileArray bend;
    regression().link->bend(tile.predictors[0], linked.mean.data(), {bend.data(), tile.count});
    for (std::size_t i = 0; i < tile.count; ++i)
      tile.curvatures[0][i] -= tile.scores[0][i] * bend[i];
    if (tile.by_shape != nullptr)
      add_scaled(-1, {tile.scores[0], tile.count}, tile.by_shape->cross.data());
    information = information - score;
  }

  HWY_NOINLINE static Vec at_response(Vec y, Vec precision) {
    return Side(y, y, precision, false).log_density +
           Side(1.0 - y, 1.0 - y, precision, false).log_density;
  }
};

RegressionFamily make_beta() {
  static const auto* const facts = new DevianceFacts{
      .name = "beta", .means = {0, 1}, .links = {"logit", "probit", "cloglog", "cauchit"}};
  return {facts,
          nullptr,
          make_likelihood<BetaLikelihood>,
          {.name = "precision",
           .range = {0, kInfinity},
           .search = {1e-6, 1e18},
           .start = 5,
           .too_low = "the responses are all but 0 and 1; use the binomial family"}};
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(make_beta);

RegressionFamily beta_family() { return HWY_DYNAMIC_DISPATCH(make_beta)(); }

}  // namespace expfam
#endif
