#include "models/glm/objective.h"

#include <algorithm>
#include <cmath>

#include "linalg/products.h"
#include "models/glm/rank.h"

namespace expfam {
namespace {

/// The last step is taken, but the information is not evaluated again. It changes each row's weight
/// by a share of at most about this, and a standard error by less than half of that.
constexpr double kLargestDrift = 1e-6;
/// The last step's length in standard errors. After a true Newton step, what is left is smaller by
/// the drift; after a step with the expected information, only by some fraction.
constexpr double kLastNewtonStep = 1e-3;
constexpr double kLastScoringStep = 1e-7;
/// Under separation each step moves the separated rows by 0.07 (cloglog) to 1 (logit) or more.
constexpr double kStillMoving = 0.02;

}  // namespace

GlmObjective::GlmObjective(RowSource& rows, const Regression& regression,
                           const ResponseSums& response, const Control& control)
    : rows_(rows), regression_(regression), response_(response), control_(control) {}

double GlmObjective::evaluate(std::span<const double> point, bool with_curvature,
                              std::span<double> gradient) {
  const Information information =
      request.barrier > 0 ? Information::kObserved : Information::kExpected;
  request.parameters.assign(point.begin(), point.end());
  request.information = with_curvature ? information : Information::kNone;
  rows_.sum(request, sums_);
  const RowTotals& totals = sums_.totals;
  double value = (totals.deviance / 2) + totals.barrier;
  std::ranges::transform(sums_.score, gradient.begin(), std::negate());
  if (!std::isfinite(value + totals.information) || std::isnan(dot(gradient, point.data())))
    return kInfinity;

  const SourceShape& shape = rows_.shape();
  if (row_deviance_ == 0) {
    row_deviance_ = std::min(totals.deviance, response_.weight) / double(shape.rows);
  }
  if (rough && ridge_.empty() && with_curvature) {
    for (std::size_t j = 0; j < point.size(); ++j) {
      const double magnitude = sums_.magnitudes[j] > 0 ? sums_.magnitudes[j] : 1;
      ridge_.push_back(
          shape.thin[j] != 0 ? magnitude * magnitude * totals.information / double(shape.rows) : 0);
    }
  }
  for (std::size_t j = 0; j < ridge_.size(); ++j) {
    value += ridge_[j] * point[j] * point[j] / 2;
    gradient[j] += ridge_[j] * point[j];
    if (with_curvature) sums_.information[0].add(j, j, ridge_[j]);
  }
  return value;
}

bool GlmObjective::factorise() {
  borrowed_information_ = 0;
  cholesky_.factorise(sums_.information[0], omitted, {}, control_);
  return cholesky_.weak().empty() &&
         (!omitted.empty() || std::ranges::none_of(sums_.magnitudes, is_extreme));
}

void GlmObjective::solve(std::span<double> v) const {
  cholesky_.solve(v);
  if (borrowed_information_ == 0) return;
  for (double& value : v) value *= borrowed_information_ / sums_.totals.information;
}

void GlmObjective::borrow_curvature(GlmObjective& sample) {
  request.basis = sample.request.basis;
  cholesky_ = std::move(sample.cholesky_);
  sums_.magnitudes = sample.sums_.magnitudes;
  borrowed_information_ = sample.sums_.totals.information;
}

double GlmObjective::predictor_scale() const {
  const double typical = response_.weighted_size / response_.weight;
  return regression_.link->facts().has_units && typical > 0 ? regression_.link->apply(typical) : 1;
}

double GlmObjective::dispersion() const {
  if (regression_.estimates_dispersion()) {
    const double share = double(rows_.shape().rows) / response_.rows;
    return sums_.totals.pearson / (share * response_.observations);
  }
  return std::min(1.0,
                  response_.weight / response_.rows);  // tiny weights should not loosen the fit
}

Verdict GlmObjective::judge(std::span<const double> step, double decrement) {
  const RowTotals& totals = sums_.totals;
  if (totals.information == 0 || decrement == 0) return {0};
  if (rough) return {std::sqrt(decrement / (0.1 * double(step.size()) * dispersion()))};

  // How far the step moves the linear predictor: on the typical row, and through any one column.
  const double typical_drift = std::sqrt(decrement / totals.information);
  double drift = typical_drift;
  double size = std::sqrt(totals.weighted_squares / totals.information) +
                (regression_.link->facts().has_units ? 0 : 1);
  for (std::size_t j = 0; j < step.size(); ++j) {
    drift = std::max(drift, std::abs(step[j]) * sums_.magnitudes[j]);
    size += std::abs(request.parameters[j]) * sums_.magnitudes[j];
  }
  const double scale = predictor_scale();
  const bool stopped_falling = decrement < suspicion * row_deviance_;
  if (request.barrier > 0) {
    const double centred = 1e-4 * request.barrier * response_.weight / response_.rows;
    return {std::max(std::sqrt(decrement / centred), drift / (1e-3 * scale)),
            stopped_falling && drift > kStillMoving * scale};
  }

  // A nearly perfect fit has standard errors as small as the linear predictor's rounding.
  const bool near_floor = typical_drift <= 1e-12 * size;
  const bool at_floor =
      std::exchange(was_at_floor_, near_floor) ? near_floor : typical_drift <= kEpsilon * size;
  const bool newton = regression_.canonical() && !regression_.link->facts().has_units;
  double distance = at_floor ? 0
                             : std::sqrt(decrement / dispersion()) /
                                   (newton ? kLastNewtonStep : kLastScoringStep);
  if (regression_.quadratic()) return {distance};
  distance = std::max(distance,
                      drift / (kLargestDrift * std::clamp(totals.clearance, 1e-3 * scale, scale)));
  return {distance, stopped_falling && drift > kStillMoving * std::min(totals.clearance, scale)};
}

}  // namespace expfam
