#include "models/glm/estimate.h"

#include <algorithm>
#include <cmath>

#include "families/reference.h"
#include "models/glm/cautions.h"
#include "models/glm/firth.h"
#include "models/glm/influence.h"
#include "models/glm/net/net.h"
#include "models/glm/options.h"
#include "models/glm/profile.h"
#include "models/glm/sandwich.h"
#include "models/glm/supremum.h"
#include "models/glm/training.h"

namespace expfam {
namespace {

class Estimator {
 public:
  Estimator(RowSource& rows, const Regression& regression, const ResponseSums& response,
            const FitOptions& options, Model::State& state)
      : rows_(rows),
        regression_(regression),
        response_(response),
        options_(options),
        state_(state),
        summary_(state.summary),
        control_(options.control),
        naming_{.column_name = [this](std::size_t j) { return term_names(state_)[j]; }} {}

  Diagnostics run() {
    find_maximum();
    summarise();
    compare_with_null();
    Diagnostics diagnostics = options_.diagnostics ? diagnose() : Diagnostics();
    report_coefficients();
    add_cautions(
        rows_, regression_, response_, maximum_, [this] { return term_names(state_); }, summary_);
    if (summary_.intervals == "profile") {
      const double reach = -Reference(state_.degrees_of_freedom).quantile((1 - summary_.level) / 2);
      profile_intervals(rows_, regression_, response_, maximum_, reach, naming_, summary_,
                        control_);
    }
    state_.coefficients = std::move(maximum_.coefficients);
    state_.dependencies = std::move(maximum_.dependencies);
    state_.separation = std::move(maximum_.separation);
    return diagnostics;
  }

 private:
  void find_maximum() {
    if (is_penalised(options_)) {
      maximum_ = maximise_net(rows_, regression_, response_, options_, naming_, summary_);
    } else if (summary_.method == "firth") {
      maximum_ = maximise_firth(rows_, regression_, response_, control_);
    } else {
      MaximiseOptions options = naming_;
      if (rate_) options.intercept = std::log(*rate_);
      if (rows_.shape().has_offset && !rate_ && !regression_.estimates_shape())
        null_ = fit_null(regression_);
      if (regression_.form != nullptr && !regression_.facts->has_dispersion &&
          !regression_.estimates_shape())
        rows_.foresee(density_request(rows_.shape(), regression_, response_, 1));
      if (null_ && rows_.shape().intercept && null_->regular())
        options.intercept = null_->coefficients[0];
      maximum_ = supremum(rows_, regression_, response_, options, control_);
    }
  }

  /// It may have no valid means even if the full model has.
  [[nodiscard]] std::optional<Maximum> fit_null(const Regression& regression) const {
    try {
      return supremum(*rows_.without_predictors(), regression, response_, naming_, control_);
    } catch (const NoAnswerError&) {
      return {};
    }
  }

  void compare_with_null() {
    const bool intercept = rows_.shape().intercept;
    if (intercept && (rate_ || !rows_.shape().has_offset) && !std::isnan(summary_.null_deviance))
      return;
    if (!null_)
      null_ = fit_null(summary_.penalised() ? regression_.with_shape(maximum_.shape)
                                            : regression_.nested_in(maximum_.shape));
    summary_.null_deviance = null_ ? null_->deviance : intercept ? kNaN : kInfinity;
    if (!null_ && intercept) {
      summary_.warnings.push_back({"null_model",
                                   "the model with only the intercept and the offset has no fit, "
                                   "so there is no null deviance"});
    }
  }

  void summarise() {
    const auto predictors = double(regression_.predictors);
    const double intercepts = rows_.shape().intercept ? predictors : 0;
    // For the lasso, the coefficients that are not 0 are its degrees of freedom (Zou, Hastie and
    // Tibshirani 2007).
    const double rank = !summary_.penalised() ? maximum_.rank()
                        : summary_.alpha == 1 ? intercepts + double(summary_.nonzero)
                                              : kNaN;
    describe_model(regression_.with_shape(maximum_.shape), response_, rows_.shape().intercept,
                   state_);
    summary_.iterations = maximum_.iterations;
    summary_.deviance = maximum_.deviance;
    summary_.df_residual = (summary_.n * predictors) - rank;
    if (regression_.estimates_dispersion()) {
      summary_.dispersion =
          summary_.df_residual > 0 ? maximum_.pearson / summary_.df_residual : kNaN;
      state_.degrees_of_freedom = summary_.df_residual;
    }

    const bool scaled = regression_.facts->has_dispersion;
    const Density density =
        density_of(rows_, regression_.with_shape(maximum_.shape), response_, summary_.deviance);
    summary_.null_deviance = density.common_deviance;
    summary_.log_likelihood = scaled && summary_.df_residual == 0 && !summary_.penalised()
                                  ? kInfinity
                                  : density.log_likelihood;
    if (regression_.quasi || response_.fractional || summary_.n_strata > 0)
      summary_.log_likelihood = kNaN;
    const double parameters = rank + (scaled ? 1 : 0) + (regression_.estimates_shape() ? 1 : 0);
    summary_.aic = (2 * parameters) - (2 * summary_.log_likelihood);
    summary_.bic = (std::log(summary_.n) * parameters) - (2 * summary_.log_likelihood);
  }

  /// Cook's distance is that of one scoring step without the row (Pregibon 1981).
  [[nodiscard]] Diagnostics diagnose() const {
    InfluenceRequest request{maximum_.request(), axes_of(maximum_.covariance, "diagnostics"),
                             InfluenceRequest::Kind::kResiduals};
    request.pass.information = Information::kExpected;
    request.pass.residuals = true;
    request.own_class = regression_.has_classes();
    RowLists lists = rows_.sum_influence(request).rows;
    Vector standardised = lists.deviance;
    const double rank = maximum_.rank();
    for (std::size_t i = 0; i < standardised.size(); ++i) {
      const double rest = lists.leverage[i] > kWholeLeverage ? kNaN : 1 - lists.leverage[i];
      standardised[i] /= std::sqrt(summary_.dispersion * rest);
      lists.pull[i] /= summary_.dispersion * rank * rest * rest;
    }
    return {std::move(lists.mean),     std::move(lists.response), std::move(lists.pearson),
            std::move(lists.deviance), std::move(standardised),   std::move(lists.leverage),
            std::move(lists.pull)};
  }

  [[nodiscard]] RootForm model_covariance() {
    // Only the intervals of a profile need the maximum's own after this.
    RootForm covariance =
        summary_.intervals == "profile" ? maximum_.covariance : std::move(maximum_.covariance);
    if (const double scale = std::sqrt(summary_.dispersion); scale != 1) {
      for (double& value : covariance.diagonal) value *= scale;
      for (double& value : covariance.root.flat()) value *= scale;
    }
    if (regression_.form != nullptr || maximum_.shape_axis.empty()) return covariance;
    const std::size_t width = covariance.root.columns();
    Matrix wider(covariance.root.rows(), width + 1);
    for (std::size_t j = 0; j < wider.rows(); ++j) {
      std::copy_n(covariance.root[j], width, wider[j]);
      wider[j][width] = maximum_.shape_axis[j];
    }
    return {std::move(covariance.diagonal), std::move(wider)};
  }

  void report_coefficients() {
    summary_.shape_std_error = maximum_.shape_error;
    state_.covariance =
        summary_.vcov == "model" ? model_covariance() : sandwich(rows_, maximum_, summary_);
    if (summary_.vcov == "survey") state_.degrees_of_freedom = summary_.df_residual;
    summary_.estimate = maximum_.coefficients;
    summary_.std_error.resize(summary_.estimate.size());
    for (std::size_t j = 0; j < summary_.estimate.size(); ++j) {
      if (!maximum_.limits.empty() && maximum_.limits[j] != 0)
        summary_.estimate[j] = maximum_.limits[j];
      if (!maximum_.aliased.empty() && maximum_.aliased[j] != 0) summary_.estimate[j] = kNaN;
      summary_.std_error[j] =
          std::isfinite(summary_.estimate[j]) ? state_.covariance.deviation(j) : kNaN;
    }
  }

  RowSource& rows_;
  const Regression& regression_;
  const ResponseSums& response_;
  const FitOptions& options_;
  Model::State& state_;
  FitSummary& summary_;
  const Control& control_;
  MaximiseOptions naming_;
  Maximum maximum_;
  std::optional<double> rate_ = common_rate(rows_.shape(), response_);
  std::optional<Maximum> null_;
};

}  // namespace

Diagnostics estimate(RowSource& rows, const Regression& regression, const ResponseSums& response,
                     const FitOptions& options, Model::State& state) {
  return Estimator(rows, regression, response, options, state).run();
}

}  // namespace expfam
