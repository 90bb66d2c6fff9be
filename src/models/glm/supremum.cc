// The shape is one number, so it is found by a search along the profile likelihood. Each point of
// that is an ordinary fit, started from the last, which also deals with aliasing and separation.

#include "models/glm/supremum.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/products.h"
#include "models/glm/peaks.h"
#include "solve/roots.h"

namespace expfam {
namespace {

using Support = DevianceFacts::Support;

class ShapeSearch {
 public:
  ShapeSearch(RowSource& rows, const Regression& regression, const ResponseSums& response,
              MaximiseOptions options, const Control& control)
      : rows_(rows),
        regression_(regression),
        facts_(regression.shape_facts),
        response_(response),
        options_(std::move(options)),
        control_(control) {}

  Maximum run() {
    const double mean = response_.weighted_response / response_.weight;
    const double low = place_of(facts_.search.lower);
    const double high =
        place_of(facts_.search.upper *
                 (regression_.has_support(Support::kCounts) ? std::max(mean, 1.0) : 1));
    const double place = climb(place_of(options_.shape.value_or(facts_.start)), low, high);
    if (std::isnan(place))
      throw NoAnswerError(compose("the search for {} failed: the likelihood overflows at {:.3g}",
                                  facts_.name, best_.shape));
    if (place == low) {
      throw NoAnswerError(
          compose("there is no estimate of {}: the likelihood still rises as it falls to {}, so {}",
                  facts_.name, facts_.search.lower, facts_.too_low));
    }
    if (place == high && facts_.limit.empty()) {
      throw NoAnswerError(
          compose("there is no estimate: the {} grows beyond {}, as it does where the model fits "
                  "every row exactly",
                  facts_.name, facts_.search.upper));
    }
    // Where the shape is poorly determined, its limit may be a second and higher maximum.
    constexpr double kSharp = 400;
    const bool has_limit =
        !facts_.limit.empty() && (!regression_.is_tweedie() || response_.range.lower > 0);
    if (has_limit && (place == high || !(slope_.curvature > kSharp))) {
      Maximum limit = maximise(rows_, regression_.with_shape(facts_.range.upper), response_,
                               options_, control_);
      limit.iterations += iterations_;
      if (place == high ||
          log_likelihood(limit.shape, limit.deviance) > log_likelihood(best_.shape, best_.deviance))
        return limit;
    }
    if (place == high) {
      throw NoAnswerError(
          "there is no estimate of power: the likelihood rises towards 2, where the zeros among "
          "the responses are impossible; give the power");
    }
    return finish(place);
  }

 private:
  /// The search is in the logit of the shape within its range; if that has no end, in its
  /// logarithm.
  [[nodiscard]] double width() const { return facts_.range.upper - facts_.range.lower; }
  [[nodiscard]] double place_of(double shape) const {
    return -std::log((1 / (shape - facts_.range.lower)) - (1 / width()));
  }
  [[nodiscard]] double shape_at(double place) const {
    return facts_.range.lower + (1 / (std::exp(-place) + (1 / width())));
  }

  double climb(double start, double low, double high) {
    const bool power = regression_.is_tweedie();
    return find_summit([this](double place) { return slope_at(place); },
                       std::clamp(start, low, high), {low, high}, power ? 1e-5 : 1e-7,
                       power ? 0.6 : 4);
  }

  [[nodiscard]] double log_likelihood(double shape, double deviance) const {
    return density_of(rows_, regression_.with_shape(shape), response_, deviance).log_likelihood;
  }

  Slope slope_at(double place) {
    if (!tangent_.empty() && best_.regular()) {
      options_.start = best_.coefficients;
      add_scaled(std::clamp(place - place_, -0.5, 0.5), tangent_, options_.start.data());
    }
    place_ = place;
    best_ = maximise(rows_, regression_.with_shape(shape_at(place)), response_, options_, control_);
    iterations_ += best_.iterations;
    tangent_.assign(best_.coefficients.size(), 0.0);
    return slope_ = regression_.is_tweedie() ? by_differences() : by_scores();
  }

  Slope by_scores() {
    PassSums sums;
    PassRequest request = best_.request();
    request.by_shape = true;
    rows_.sum(request, sums);
    tangent_ = best_.covariance.times(sums.shape_cross);
    for (double& value : tangent_) value = -value;
    own_information_ = sums.totals.shape_information;
    return {sums.totals.shape_score + dot(tangent_, sums.score.data()),
            own_information_ + dot(tangent_, sums.shape_cross.data())};
  }

  /// At the best coefficients, the likelihood has the profile's slope.
  Slope by_differences() {
    constexpr double kStep = 2e-3;
    PassRequest request = best_.request();
    request.with_score = false;
    const auto beside = [&](double step) {
      PassSums sums;
      request.shape = shape_at(place_ + step);
      rows_.sum(request, sums);
      return log_likelihood(request.shape, sums.totals.deviance);
    };
    const double middle = log_likelihood(best_.shape, best_.deviance);
    if (std::isinf(middle) || best_.deviance == 0) {
      throw NoAnswerError(
          "there is no estimate of power: the model fits every row exactly; give the power");
    }
    const double below = beside(-kStep);
    const double above = beside(kStep);
    own_information_ = ((2 * middle) - below - above) / (kStep * kStep);
    return {(above - below) / (2 * kStep), own_information_};
  }

  /// With a unit deviance, the shape and the coefficients have no expected information in common.
  Maximum finish(double place) {
    const bool joint = regression_.form == nullptr;
    const double error = 1 / std::sqrt(joint ? slope_.curvature : own_information_);
    const double above = shape_at(place) - facts_.range.lower;
    best_.shape_error = error * above * (1 - (above / width()));
    best_.iterations = iterations_;
    if (!regression_.is_tweedie() && std::isfinite(error)) {
      best_.shape_axis.resize(tangent_.size());
      if (joint) add_scaled(error, tangent_, best_.shape_axis.data());
      best_.shape_axis.push_back(error);
    }
    return std::move(best_);
  }

  RowSource& rows_;
  const Regression& regression_;
  const ShapeFacts& facts_;
  const ResponseSums& response_;
  MaximiseOptions options_;
  const Control& control_;
  /// At the last place tried.
  double place_ = 0;
  Maximum best_;
  Slope slope_{};
  double own_information_ = 0;
  /// How the best coefficients change with the place.
  Vector tangent_;
  int iterations_ = 0;
};

double common_class_deviance(const ResponseSums& response) {
  double deviance = 0;
  for (const double weight : response.classes)
    deviance -= 2 * weight * std::log(weight / response.weight);
  return deviance;
}

}  // namespace

Maximum supremum(RowSource& rows, const Regression& regression, const ResponseSums& response,
                 const MaximiseOptions& options, const Control& control) {
  if (regression.estimates_shape())
    return ShapeSearch(rows, regression, response, options, control).run();
  Maximum best = maximise(rows, regression, response, options, control);
  if (regression.may_have_several_maxima() && options.start.empty())
    seek_higher_peaks(rows, regression, response, options, control, best);
  return best;
}

std::optional<double> common_rate(const SourceShape& shape, const ResponseSums& response) {
  const double rate = response.weighted_response / response.exposure;
  return shape.intercept && rate > 1e-200 && rate < 1e200 ? std::optional(rate) : std::nullopt;
}

DensityRequest density_request(const SourceShape& shape, const Regression& regression,
                               const ResponseSums& response, double dispersion) {
  const std::optional<double> rate = common_rate(shape, response);
  return {.precision = regression.shape_facts.name == "theta" ? regression.shape : 1 / dispersion,
          .common_mean = rate.value_or(std::clamp(response.weighted_response / response.weight,
                                                  regression.means.lower, regression.means.upper)),
          .shape = regression.shape,
          .with_sizes = regression.is_tweedie() && regression.shape > 1 && regression.shape <= 2,
          .exposed = rate.has_value()};
}

Density density_of(RowSource& rows, const Regression& regression, const ResponseSums& response,
                   double deviance) {
  if (regression.form == nullptr)
    return {-deviance / 2, regression.has_classes() ? common_class_deviance(response) : kNaN};
  // As in R, the likelihood takes its dispersion from the deviance.
  const double dispersion = regression.facts->has_dispersion ? deviance / response.multiplicity : 1;
  const DensityRequest request = density_request(rows.shape(), regression, response, dispersion);
  const DensitySums sums = rows.sum_density(request);
  if (request.with_sizes)
    return {sums.sizes.log_likelihood(regression.shape, deviance), sums.common_deviance};
  return {dispersion == 0 ? kInfinity : sums.saturated - (deviance / (2 * dispersion)),
          sums.common_deviance};
}

}  // namespace expfam
