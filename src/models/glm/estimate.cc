#include "models/glm/estimate.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "models/glm/firth.h"
#include "models/glm/sandwich.h"

namespace expfam {
namespace {

class Estimator {
 public:
  Estimator(RowSource& rows, const Regression& regression, const ResponseSums& response,
            Model::State& state, const Control& control)
      : rows_(rows),
        regression_(regression),
        response_(response),
        state_(state),
        summary_(state.summary),
        control_(control) {}

  void run() {
    MaximiseOptions options{.column_name = [this](std::size_t j) { return term_names(state_)[j]; }};
    const std::optional<Maximum> null = fit_null(options);
    if (null && rows_.shape().intercept && null->limits.empty() && !null->on_boundary) {
      options.intercept = null->coefficients[0];
    }
    maximum_ = summary_.method == "firth"
                   ? maximise_firth(rows_, regression_, response_, control_)
                   : maximise(rows_, regression_, response_, options, control_);
    summarise();
    if (!null_is_constant()) summary_.null_deviance = null ? null->deviance : kInfinity;
    if (!null_is_constant() && !null && rows_.shape().intercept) {
      summary_.null_deviance = kNaN;
      summary_.warnings.push_back({"null_model",
                                   "the model with only the intercept and the offset has no fit, "
                                   "so there is no null deviance"});
    }
    report_coefficients();
    warn();
    state_.coefficients = std::move(maximum_.coefficients);
    state_.covariance = std::move(maximum_.covariance);
    state_.dependencies = std::move(maximum_.dependencies);
    state_.separation = std::move(maximum_.separation);
  }

 private:
  [[nodiscard]] bool null_is_constant() const {
    return rows_.shape().intercept && !rows_.shape().has_offset;
  }

  /// The null model, where it needs fitting. It may have no valid means even if the full one has.
  [[nodiscard]] std::optional<Maximum> fit_null(const MaximiseOptions& options) const {
    if (null_is_constant()) return {};
    try {
      return maximise(*rows_.without_predictors(), regression_, response_, options, control_);
    } catch (const NoAnswerError&) {
      return {};
    }
  }

  void summarise() {
    const double rank =
        double(rows_.shape().columns) - double(std::ranges::count(maximum_.aliased, 1));
    summary_.family = regression_.name;
    summary_.link = regression_.link->facts().name;
    summary_.n = response_.observations;
    summary_.iterations = maximum_.iterations;
    summary_.deviance = maximum_.deviance;
    summary_.df_residual = summary_.n - rank;
    summary_.df_null = summary_.n - (rows_.shape().intercept ? 1 : 0);
    state_.means = regression_.family->facts().means;
    if (regression_.estimates_dispersion()) {
      summary_.dispersion =
          summary_.df_residual > 0 ? maximum_.pearson / summary_.df_residual : kNaN;
      state_.degrees_of_freedom = summary_.df_residual;
    }

    // As in R, the likelihood takes its dispersion from the deviance, and counts it as a parameter.
    const bool scaled = regression_.family->facts().has_dispersion;
    const double dispersion = scaled ? summary_.deviance / response_.multiplicity : 1;
    const double mean = std::clamp(response_.weighted_response / response_.weight,
                                   regression_.means.lower, regression_.means.upper);
    const DensitySums density = rows_.sum_density({dispersion, mean});
    summary_.null_deviance = density.common_deviance;
    summary_.log_likelihood = density.saturated - (summary_.deviance / (2 * dispersion));
    if (scaled && (dispersion == 0 || summary_.df_residual == 0)) {
      summary_.log_likelihood = kInfinity;
    }
    if (regression_.quasi || response_.fractional) summary_.log_likelihood = kNaN;
    const double parameters = rank + (scaled ? 1 : 0);
    summary_.aic = (2 * parameters) - (2 * summary_.log_likelihood);
    summary_.bic = (std::log(summary_.n) * parameters) - (2 * summary_.log_likelihood);
  }

  [[nodiscard]] bool is_aliased(std::size_t j) const {
    return !maximum_.aliased.empty() && maximum_.aliased[j] != 0;
  }
  [[nodiscard]] bool is_unbounded(std::size_t j) const {
    return !maximum_.limits.empty() && maximum_.limits[j] != 0 && !is_aliased(j);
  }

  void report_coefficients() {
    RootForm& covariance = maximum_.covariance;
    if (summary_.vcov != "model") {
      covariance = sandwich(rows_, maximum_, summary_);
    } else if (const double scale = std::sqrt(summary_.dispersion); scale != 1) {
      for (double& value : covariance.diagonal) value *= scale;
      for (double& value : covariance.root.flat()) value *= scale;
    }
    summary_.estimate = maximum_.coefficients;
    summary_.std_error.resize(summary_.estimate.size());
    for (std::size_t j = 0; j < summary_.estimate.size(); ++j) {
      if (is_aliased(j)) summary_.estimate[j] = kNaN;
      if (is_unbounded(j)) summary_.estimate[j] = maximum_.limits[j];
      summary_.std_error[j] = std::isfinite(summary_.estimate[j]) ? covariance.deviation(j) : kNaN;
    }
  }

  [[nodiscard]] std::string names_where(bool (Estimator::*test)(std::size_t) const) const {
    const std::vector<std::string> all = term_names(state_);
    std::vector<std::string> names;
    for (std::size_t j = 0; j < all.size(); ++j) {
      if ((this->*test)(j)) names.push_back(all[j]);
    }
    return list_of(names);
  }

  void warn() {
    std::vector<Warning>& warnings = summary_.warnings;
    if (!maximum_.dependencies.empty()) {
      warnings.push_back({"aliased", compose("no estimate for {}: each is a combination of earlier "
                                             "columns, or zero in every row",
                                             names_where(&Estimator::is_aliased))});
    }
    if (!maximum_.limits.empty()) {
      warnings.push_back(
          {"separation",
           compose("the data are separated: {} can be fitted exactly, so there is no "
                   "finite estimate for {}. Any other coefficient is given at its limit{}",
                   count_of(maximum_.separated_rows, "row"), names_where(&Estimator::is_unbounded),
                   regression_.takes_firth() ? ". Firth's method (--method firth) keeps all finite"
                                             : "")});
    }
    if (maximum_.on_boundary) {
      warnings.push_back(
          {"boundary",
           "the maximum puts the mean of some rows on the edge of its range. The standard "
           "errors hold those means fixed, so the tests and intervals are not reliable"});
    }
    if (response_.fractional && !regression_.quasi) {
      warnings.push_back(
          {"non_integer", compose("some counts are not whole numbers, so there is no "
                                  "likelihood or AIC; quasi{} needs none",
                                  regression_.name)});
    }
    if (regression_.estimates_dispersion() && summary_.df_residual <= 0) {
      warnings.push_back({"saturated",
                          "there are as many coefficients as rows, so the dispersion and the "
                          "standard errors are unknown"});
    } else if (regression_.estimates_dispersion() && is_perfect()) {
      warnings.push_back(
          {"perfect_fit",
           "the residuals are only rounding, so the standard errors and tests mean nothing"});
    }
  }

  /// Whether the Pearson residuals are within rounding of the response, or of an intercept that
  /// cancels against a timestamp.
  [[nodiscard]] bool is_perfect() const {
    double size = response_.weighted_size / response_.weight;
    if (regression_.quadratic() && rows_.shape().intercept) {
      size += std::abs(maximum_.coefficients[0]);
    }
    const double complement = 1 - size;
    double variance = 0;
    regression_.family->variance({&size, &complement}, {&variance, 1});
    return maximum_.pearson * variance <= 1e-28 * size * size * response_.weight;
  }

  RowSource& rows_;
  const Regression& regression_;
  const ResponseSums& response_;
  Model::State& state_;
  FitSummary& summary_;
  const Control& control_;
  Maximum maximum_;
};

}  // namespace

Fit estimate(RowSource& rows, const Regression& regression, const ResponseSums& response,
             std::shared_ptr<Model::State> state, const Control& control) {
  Estimator(rows, regression, response, *state, control).run();
  return Fit(Model(std::move(state)));
}

}  // namespace expfam
