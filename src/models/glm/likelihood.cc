#include "models/glm/likelihood.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/glm/likelihood.cc"
#include <hwy/foreach_target.h>

#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// What the link and the family say about a tile.
struct Parts : Linked {
  using Linked::Linked;
  [[nodiscard]] DevianceForm::Means means(const LikelihoodTile& tile) const {
    return {mean.data(), complement.data(), tile.shape};
  }

  TileArray deviance;
  TileArray variance;
};

/// With a `kNatural` link, the slope is the variance.
template <Detail kDetail, bool kNatural>
HWY_FLATTEN void combine(Parts& parts, const LikelihoodTile& tile, RowTotals& totals) {
  const double* response = tile.response;
  const double* weights = tile.weights;
  const double* eta = tile.predictors[0];
  double* scores = tile.scores[0];
  double* curvatures = tile.curvatures[0];
  Vec deviance = 0.0;
  Vec pearson = 0.0;
  Vec information = 0.0;
  Vec squares = 0.0;
  for_lanes(tile.count, [&](Lanes at) HWY_ATTR {
    const Vec y = at(response);
    const Vec weight = at(weights);
    const Mask counts = weight > 0.0;
    const Vec mean = at(parts.mean.data());
    const Vec complement = at(parts.complement.data());
    const Vec slope = at(parts.slope.data());
    const Vec residual = select(y == 1.0, complement, y - mean);
    const Vec precision = weight / (kNatural ? slope : at(parts.variance.data()));
    const Vec pull = precision * residual;
    at.put(scores, only(counts, kNatural ? weight * residual : pull * slope));
    if constexpr (kDetail != Detail::kScores) {
      Vec row_deviance = weight * at(parts.deviance.data());
      if (const Vec shortfall = at(parts.shortfall.data()); HWY_UNLIKELY(any(shortfall > 0.0))) {
        // So near an edge, the deviance is linear in the logarithm of the distance to it.
        row_deviance += only(shortfall > 0.0, 2.0 * shortfall * abs(pull * min(mean, complement)));
      }
      row_deviance = only(counts, row_deviance);
      at.put(parts.deviance.data(), row_deviance);
      deviance += row_deviance;
    }
    if constexpr (kDetail == Detail::kAll) {
      const Vec curvature = only(counts, precision * slope * slope);
      at.put(curvatures, curvature);
      pearson += only(counts, pull * residual);
      information += curvature;
      squares = mul_add(curvature, square(at(eta)), squares);
    }
  });
  totals.add({lane_sum(deviance), lane_sum(pearson), 0, lane_sum(information), lane_sum(squares)});
}

HWY_FLATTEN void measure_clearance(Interval etas, const LikelihoodTile& tile, RowTotals& totals) {
  Vec least = kInfinity;
  for_lanes(tile.count, [&](Lanes at) HWY_ATTR {
    const Vec eta = at(tile.predictors[0]);
    least = min(least,
                select(at(tile.weights) > 0.0, min(eta - etas.lower, etas.upper - eta), kInfinity));
  });
  totals.clearance = std::min(totals.clearance, lane_min(least));
  if (!(totals.clearance > 0)) totals.deviance = kInfinity;
}

HWY_FLATTEN void observe(const Regression& regression, const Parts& parts,
                         const LikelihoodTile& tile) {
  TileArray bend;
  TileArray variance_slope;
  regression.link->bend(tile.predictors[0], parts.mean.data(), {bend.data(), tile.count});
  regression.form->variance_slope(parts.means(tile), {variance_slope.data(), tile.count});
  const double least = tile.information == Information::kObserved ? 0 : -kInfinity;
  fill({tile.curvatures[0], tile.count}, [&](Lanes at) HWY_ATTR {
    const Vec change = at(bend.data()) - (at(parts.slope.data()) * at(variance_slope.data()) /
                                          at(parts.variance.data()));
    return only(at(tile.weights) > 0.0,
                max(at(tile.curvatures[0]) - (at(tile.scores[0]) * change), least));
  });
}

HWY_FLATTEN void add_barrier(const Regression& regression, double edge, const LikelihoodTile& tile,
                             RowTotals& totals) {
  // It would drive rows that can be separated away for ever, and they need none.
  const double lowest = std::isinf(regression.at_lower) ? regression.means.lower : -kInfinity;
  Vec sum = 0.0;
  for_lanes(tile.count, [&](Lanes at) HWY_ATTR {
    const Vec weight = only(at(tile.response) > lowest, tile.barrier.strength * at(tile.weights));
    const Vec inverse_gap = only(weight > 0.0, 1.0 / (at(tile.predictors[0]) - edge));
    const Vec nearness = tile.barrier.reach * abs(inverse_gap);
    const Vec energy = weight * nearness * square(nearness);
    sum += energy;
    at.put(tile.scores[0], at(tile.scores[0]) + (3.0 * energy * inverse_gap));
    at.put(tile.curvatures[0], at(tile.curvatures[0]) + (12.0 * energy * square(inverse_gap)));
  });
  totals.barrier += lane_sum(sum);
}

void list_residuals(const DevianceForm& form, const Parts& parts, const LikelihoodTile& tile,
                    RowTotals& totals) {
  TileArray variance_slope;
  form.variance_slope(parts.means(tile), {variance_slope.data(), tile.count});
  Residuals& out = *tile.residuals;
  for (std::size_t i = 0; i < tile.count; ++i) {
    const double residual =
        tile.response[i] == 1 ? parts.complement[i] : tile.response[i] - parts.mean[i];
    const double relative = tile.weights[i] > 0 ? residual / parts.variance[i] : 0;
    out.mean[i] = parts.mean[i];
    out.pearson[i] = relative != 0 ? tile.weights[i] * relative * residual : 0;
    out.deviance[i] = parts.deviance[i];
    totals.skew += out.frequency[i] * relative * variance_slope[i];
  }
}

void evaluate_glm(const Regression& regression, const LikelihoodTile& tile, RowTotals& totals) {
  Parts parts(*regression.link, tile.predictors[0], tile.count);
  const bool natural = tile.detail != Detail::kAll && regression.canonical() &&
                       (!regression.link->facts().has_units || regression.quadratic());
  if (!natural) regression.form->variance(parts.means(tile), {parts.variance.data(), tile.count});
  if (tile.detail == Detail::kScores) {
    (natural ? combine<Detail::kScores, true> : combine<Detail::kScores, false>)(parts, tile,
                                                                                 totals);
    return;
  }
  regression.form->unit_deviance(tile.response, parts.means(tile),
                                 {parts.deviance.data(), tile.count});
  (natural ? combine<Detail::kDeviance, true> : combine<Detail::kAll, false>)(parts, tile, totals);
  if (tile.deviances != nullptr) std::copy_n(parts.deviance.begin(), tile.count, tile.deviances);
  if (tile.residuals != nullptr) list_residuals(*regression.form, parts, tile, totals);
  if (regression.bounded()) {
    measure_clearance(regression.etas, tile, totals);
  }
  if (tile.information == Information::kObserved || tile.information == Information::kHessian) {
    observe(regression, parts, tile);
  }
  for (const double edge : {regression.etas.lower, regression.etas.upper}) {
    if (tile.barrier && std::isfinite(edge)) add_barrier(regression, edge, tile, totals);
  }
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(evaluate_glm);

void RowTotals::add(const RowTotals& other) {
  deviance += other.deviance;
  pearson += other.pearson;
  barrier += other.barrier;
  information += other.information;
  weighted_squares += other.weighted_squares;
  clearance = std::min(clearance, other.clearance);
  shape_score += other.shape_score;
  shape_information += other.shape_information;
  skew += other.skew;
}

void GlmLikelihood::evaluate(const LikelihoodTile& tile, RowTotals& totals) const {
  if (!tile.about_response) return HWY_DYNAMIC_DISPATCH(evaluate_glm)(regression(), tile, totals);
  TileArray own{};
  for (std::size_t i = 0; i < tile.count; ++i) own[i] = regression().link->apply(tile.response[i]);
  LikelihoodTile saturated = tile;
  const std::array<const double*, 1> predictors{own.data()};
  saturated.predictors = predictors;
  RowTotals unused;
  HWY_DYNAMIC_DISPATCH(evaluate_glm)(regression(), saturated, unused);
  for (std::size_t i = 0; i < tile.count; ++i) {
    const double miss = std::isfinite(own[i]) ? own[i] - tile.predictors[0][i] : 0;
    if (!std::isfinite(own[i])) tile.curvatures[0][i] = 0;
    tile.scores[0][i] = tile.curvatures[0][i] * miss;
    totals.deviance += tile.scores[0][i] * miss;
  }
}

}  // namespace expfam
#endif
