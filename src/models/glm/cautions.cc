#include "models/glm/cautions.h"

#include <cmath>

#include "base/text.h"

namespace expfam {
namespace {

/// Whether the Pearson residuals are within rounding of the response, or of an intercept that
/// cancels against a timestamp.
bool is_perfect(const RowSource& rows, const Regression& regression, const ResponseSums& response,
                const Maximum& maximum) {
  double size = response.weighted_size / response.weight;
  if (regression.quadratic() && rows.shape().intercept) size += std::abs(maximum.coefficients[0]);
  const double complement = 1 - size;
  double variance = 0;
  regression.form->variance({&size, &complement, maximum.shape}, {&variance, 1});
  return maximum.pearson * variance <= 1e-28 * size * size * response.weight;
}

}  // namespace

// By Farrington's (1996) correction of Pearson's statistic, which small means do not fool.
void warn_of_overdispersion(RowSource& rows, const Regression& regression,
                            const ResponseSums& response, PassRequest fit, double pearson,
                            double df, FitSummary& summary) {
  constexpr double kRatio = 1.5;
  constexpr double kDeviations = 4;
  if (regression.estimates_dispersion() || regression.form == nullptr ||
      !regression.shape_facts.name.empty() || summary.vcov != "model" || !(df > 0)) {
    return;
  }
  // Weights on rows of 0 and 1, or of whole counts, may well be meant as frequencies.
  const bool counts = regression.has_support(DevianceFacts::Support::kCounts);
  if (!counts && response.weighted_square == response.weighted_response) return;
  const double repeats =
      counts && !response.fractional ? std::max(1.0, response.weight / response.observations) : 1;
  const double least = df + std::max((kRatio - 1) * df, kDeviations * std::sqrt(2 * df));
  if (!(pearson / repeats > least)) return;
  fit.with_score = false;
  fit.residuals = true;
  PassSums sums;
  rows.sum(fit, sums);
  if (!((sums.totals.pearson / repeats) - sums.totals.skew > least)) return;
  summary.warnings.push_back(
      {"overdispersion",
       compose("the response varies {:.3g} times as much as the {} family allows, so the "
               "standard errors are too small; use quasi{}{} or robust errors",
               pearson / repeats / df, regression.name, regression.name,
               counts ? ", negbinomial" : "")});
}

void add_cautions(RowSource& rows, const Regression& regression, const ResponseSums& response,
                  const Maximum& maximum, const std::function<std::vector<std::string>()>& names,
                  FitSummary& summary) {
  const auto warn = [&](const char* code, std::string message) {
    summary.warnings.push_back({code, std::move(message)});
  };
  const auto unfinished = [&](bool aliased) {
    std::vector<std::string> chosen;
    std::size_t j = 0;
    for (std::string& name : names()) {
      if (!std::isfinite(summary.estimate[j]) &&
          aliased == (!maximum.aliased.empty() && maximum.aliased[j] != 0))
        chosen.push_back(std::move(name));
      ++j;
    }
    return list_of(chosen);
  };
  if (!maximum.dependencies.empty()) {
    warn("aliased",
         compose(
             "no estimate for {}: each is a combination of earlier columns, or zero in every row",
             unfinished(true)));
  }
  if (!maximum.limits.empty()) {
    warn("separation",
         compose(
             "the data are separated: {}, so there is no finite estimate for {}. Any other "
             "coefficient is given at its limit{}",
             regression.predictors > 1
                 ? "some rows can be told apart from some classes exactly"
                 : count_of(maximum.separated_rows, "row") + " can be fitted exactly",
             unfinished(false),
             regression.takes_firth() ? ". Firth's method (--method firth) keeps all finite" : ""));
  }
  if (maximum.rivalled) {
    warn("several_maxima",
         "the likelihood has several maxima, which often means that the link or the formula does "
         "not suit the data. This is the highest that was found");
  }
  if (maximum.on_boundary) {
    warn("boundary",
         "the maximum puts the mean of some rows on the edge of its range. The standard errors "
         "hold those means fixed, so the tests and intervals are not reliable");
  }
  if (const ShapeFacts& facts = regression.shape_facts;
      regression.estimates_shape() && maximum.shape == facts.range.upper) {
    warn("boundary",
         compose("the likelihood is highest at the end of the range of {}, where the family is {}",
                 facts.name, facts.limit));
  }
  if (response.fractional && !regression.quasi && summary.vcov != "survey") {
    warn("non_integer",
         compose("some counts are not whole numbers, so there is no likelihood or AIC{}",
                 regression.shape_facts.name.empty()
                     ? compose("; quasi{} needs none", regression.name)
                     : ""));
  }
  if (summary.penalised()) return;
  if (regression.estimates_dispersion() && std::isnan(summary.dispersion)) {
    warn("saturated",
         "there are as many coefficients as rows, so the dispersion and the standard errors are "
         "unknown");
  } else if (regression.estimates_dispersion() && is_perfect(rows, regression, response, maximum)) {
    warn("perfect_fit",
         "the residuals are only rounding, so the standard errors and tests mean nothing");
  } else {
    warn_of_overdispersion(rows, regression, response, maximum.request(), maximum.pearson,
                           summary.df_residual, summary);
  }
}

}  // namespace expfam
