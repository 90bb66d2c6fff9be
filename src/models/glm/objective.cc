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
/// Bounds on the relative error that single precision may leave in the inverse information: in the
/// covariance, where it is below that of the drift; and in a step, where it only costs time.
constexpr double kLargestError = 8e-7;
constexpr double kStepError = 1e-2;
/// Beyond this, the first bound is unlikely to hold, so single precision is not tried again.
constexpr double kMostSensitivity = 25;
/// In cycles. A quicker fit is not worth even that error.
constexpr double kWorthSinglePrecision = 3e7;
/// Over a longer step in the linear predictor, the weights change out of all recognition.
constexpr double kLongestStep = 1.5;
/// A step that promises the deviance of this many rows can hide the harm that it does to a few.
constexpr double kRowsThatHide = 5;

}  // namespace

GlmObjective::GlmObjective(RowSource& rows, const Regression& regression,
                           const ResponseSums& response, const Control& control)
    : rows_(rows),
      regression_(regression),
      response_(response),
      control_(control),
      cautious_(!regression.link->facts().has_units) {
  request.shape = regression.shape;
  request.single_precision = rows.shape().information_cost > kWorthSinglePrecision;
}

double GlmObjective::evaluate(std::span<const double> point, bool with_curvature,
                              std::span<double> gradient) {
  const Information information = request.barrier ? Information::kObserved : Information::kExpected;
  request.parameters.assign(point.begin(), point.end());
  request.information = with_curvature ? information : Information::kNone;
  rows_.sum(request, sums_);
  const RowTotals& totals = sums_.totals;
  double value = (totals.deviance / 2) + totals.barrier;
  std::ranges::transform(sums_.score, gradient.begin(), std::negate());
  if (!std::isfinite(value + totals.information) || std::isnan(dot(gradient, point.data()))) {
    return kInfinity;
  }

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
    if (with_curvature) sums_.information.add(j, j, ridge_[j]);
  }
  if (with_curvature) damp(gradient);
  return value;
}

// Among many levels, one with few rows can overshoot wildly while the deviance as a whole still
// falls, which no line search sees. Raising its curvature bounds its step. Once little is left to
// gain, nothing can hide, and nothing is raised.
void GlmObjective::damp(std::span<const double> gradient) {
  damped_ = false;
  BlockGram& information = sums_.information;
  for (std::size_t j = 0; j < gradient.size() && cautious_; ++j) {
    if (rows_.shape().thin[j] == 0) continue;
    const double magnitude = sums_.magnitudes[j];
    const double longest = std::max(kLongestStep, std::abs(request.parameters[j]) * magnitude);
    const double lack = (std::abs(gradient[j]) * magnitude / longest) - information.diagonal(j);
    if (lack > 0) information.add(j, j, lack);
    damped_ = damped_ || lack > 0;
  }
}

bool GlmObjective::factorise() {
  factorised_information_ = sums_.totals.information;
  cholesky_.factorise(sums_.information, omitted, {}, control_);
  inverse_error_ = 0;
  if (sums_.rounding > 0) {
    const double sensitivity = cholesky_.weak().empty() ? cholesky_.sensitivity() : kInfinity;
    inverse_error_ = sums_.rounding * sensitivity;
    request.single_precision =
        sensitivity < kMostSensitivity && (rough || inverse_error_ < kLargestError);
    if (!(inverse_error_ < kStepError)) refine();
  }
  return cholesky_.weak().empty() &&
         (!omitted.empty() || std::ranges::none_of(sums_.magnitudes, is_extreme));
}

void GlmObjective::refine() {
  request.single_precision = false;
  request.information = Information::kExpected;
  rows_.sum(request, sums_);
  cholesky_.factorise(sums_.information, omitted, {}, control_);
  inverse_error_ = 0;
}

RootForm GlmObjective::covariance() {
  if (inverse_error_ > kLargestError) refine();
  return cholesky_.inverse(control_);
}

std::optional<std::size_t> GlmObjective::lost_in_rounding(const RootForm& covariance) const {
  // In other families a row far out has a tiny residual as well as a tiny weight.
  if (regression_.quadratic() || !regression_.has_support(DevianceFacts::Support::kContinuous)) {
    return {};
  }
  const double noise = kEpsilon * std::sqrt(sums_.totals.pearson);
  for (std::size_t j = sums_.magnitudes.size(); j-- > 0;) {
    if (noise * covariance.deviation(j) * sums_.magnitudes[j] > kLargestDrift * predictor_scale()) {
      return j;
    }
  }
  return {};
}

void GlmObjective::solve(std::span<double> v) const {
  cholesky_.solve(v);
  // An old curvature, or one from fewer rows, is better once scaled to the present information.
  const double information = sums_.totals.information;
  if (factorised_information_ == information || regression_.bounded()) return;
  for (double& value : v) value *= factorised_information_ / information;
}

void GlmObjective::borrow_curvature(GlmObjective& sample) {
  request.basis = sample.request.basis;
  request.single_precision = sample.request.single_precision;
  cholesky_ = std::move(sample.cholesky_);
  sums_.magnitudes = sample.sums_.magnitudes;
  factorised_information_ = sample.factorised_information_;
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
  // Tiny weights should not loosen the fit.
  return std::min(1.0, response_.weight / response_.rows);
}

Verdict GlmObjective::judge(std::span<const double> step, double decrement) {
  const RowTotals& totals = sums_.totals;
  if (!std::isfinite(dot(step, sums_.score.data()))) return {kInfinity};
  if (totals.information == 0) return {0};
  const bool has_units = regression_.link->facts().has_units;

  cautious_ = cautious_ && decrement > kRowsThatHide * row_deviance_;

  // How far the step moves the linear predictor: on the typical row, and through any one column.
  const double typical_drift = std::sqrt(decrement / totals.information);
  double drift = typical_drift;
  const double own_size =
      std::sqrt(totals.weighted_squares / totals.information) + (has_units ? 0 : 1);
  double size = own_size;
  Verdict verdict{};
  for (std::size_t j = 0; j < step.size(); ++j) {
    const double move = std::abs(step[j]) * sums_.magnitudes[j];
    const double reach = std::abs(request.parameters[j]) * sums_.magnitudes[j];
    drift = std::max(drift, move - (64 * kEpsilon * reach));  // a far outlier magnifies rounding
    size += std::min(reach, 1e3 * own_size);
    verdict.far |= cautious_ && rows_.shape().thin[j] != 0 && move > 0.9 * kLongestStep;
  }
  const double scale = predictor_scale();
  const double room = request.barrier ? scale : std::min(totals.clearance, scale);
  verdict.drifting =
      decrement < suspicion * row_deviance_ && drift > kStillMoving * room && !damped_;

  if (rough) {
    verdict.distance = std::sqrt(decrement / (0.1 * double(step.size()) * dispersion()));
  } else if (request.barrier) {
    const double row_energy = request.barrier.strength * response_.weight / response_.rows;
    const double centred = 1e-3 * std::max(row_energy, 1e-3 * totals.barrier);
    verdict.distance = std::max(std::sqrt(decrement / centred), drift / (kStillMoving * scale));
  } else {
    verdict.distance = in_standard_errors(decrement, typical_drift / size);

    const double allowed = kLargestDrift * std::max(room, 1e-3 * scale);
    if (!regression_.quadratic()) verdict.distance = std::max(verdict.distance, drift / allowed);
  }
  return verdict;
}

double GlmObjective::in_standard_errors(double decrement, double relative_drift) {
  // A nearly perfect fit has standard errors as small as the linear predictor's rounding. That
  // floor is reached when a step is below it, or when two in a row are near it.
  const bool near_floor = relative_drift <= 1e-12;
  if (std::exchange(was_near_floor_, near_floor) ? near_floor : relative_drift <= kEpsilon) {
    return 0;
  }
  const bool newton = regression_.canonical() && !regression_.link->facts().has_units;
  return std::sqrt(decrement / dispersion()) / (newton ? kLastNewtonStep : kLastScoringStep);
}

}  // namespace expfam
