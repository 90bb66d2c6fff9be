#include "models/glm/sandwich.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/products.h"
#include "models/glm/influence.h"

namespace expfam {
namespace {

constexpr std::size_t kFewClusters = 20;

}  // namespace

RootForm sandwich(RowSource& rows, const Maximum& maximum, FitSummary& summary) {
  using Kind = InfluenceRequest::Kind;
  const auto clusters = double(summary.n_clusters);
  const bool survey = summary.vcov == "survey";
  if (clusters == 1) refuse("all the rows used are in one cluster; clustered errors need several");
  if (summary.df_residual <= 0)
    throw NoAnswerError(
        "there are as many coefficients as rows, so there are no residuals for robust errors");
  InfluenceRequest request{maximum.request(), axes_of(maximum.covariance, "robust errors"),
                           clusters > 0 ? Kind::kClusters : Kind::kRows,
                           survey ? 0 : std::max(0, summary.vcov.back() - '1')};
  request.pass.information = Information::kExpected;
  request.pass.by_shape = !maximum.shape_axis.empty();
  if (request.pass.by_shape) {
    for (Vector& axis : request.axes) axis.push_back(0);
    request.axes.push_back(maximum.shape_axis);
  }
  const InfluenceSums sums = rows.sum_influence(request);
  if (sums.exact_rows > 0) {
    const std::string cause = compose(
        "the leverage is 1 in {}, or all but, as in the only row of a level or a far outlier, so "
        "the residual there says nothing of the variance",
        count_of(sums.exact_rows, "row"));
    if (request.inflations > 0)
      throw NoAnswerError(compose("{} cannot be had: {}", summary.vcov, cause));
    summary.warnings.push_back(
        {"leverage_one",
         cause + ". The errors of the coefficients that fit such rows are too small"});
  }
  if (clusters > 0 && summary.n_clusters < kFewClusters) {
    summary.warnings.push_back(
        {"few_clusters",
         compose("with only {} clusters, the errors may be much too small", clusters)});
  }
  if (sums.heavy_clusters > 0 && summary.n_clusters >= kFewClusters) {
    summary.warnings.push_back(
        {"heavy_clusters", compose("the leverages sum to 1 or more in {}. If a coefficient rests "
                                   "on one cluster, its error is much too small",
                                   count_of(sums.heavy_clusters, "cluster"))});
  }
  double factor = clusters > 0 && !survey ? clusters / (clusters - 1) : 1;
  if (summary.vcov == "hc1")
    factor *= 1 + ((maximum.rank() - (clusters > 0 ? 1 : 0)) / summary.df_residual);
  summary.shape_std_error *=
      request.pass.by_shape
          ? std::sqrt(factor * sums.meat[request.axes.size() - 1][request.axes.size() - 1])
          : kNaN;
  if (survey) {
    summary.df_residual =
        (clusters > 0 ? clusters : summary.n) - double(summary.n_strata) + 1 - maximum.rank();
    if (summary.df_residual <= 0) {
      summary.df_residual = 0;
      summary.warnings.push_back({"saturated",
                                  "the survey has too few clusters for so many coefficients, so "
                                  "there are no tests or intervals"});
    }
  }

  const Matrix root = semidefinite_root(sums.meat);
  const std::size_t size = maximum.coefficients.size();
  RootForm covariance{Vector(size), Matrix(size, root.columns())};
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t k = 0; k < root.rows(); ++k) {
      if (request.axes[k][j] != 0)
        add_scaled(std::sqrt(factor) * request.axes[k][j], {root[k], root.columns()},
                   covariance.root[j]);
    }
    // Such rows' residuals cancel by construction, and may leave only rounding.
    const double usual = maximum.covariance.deviation(j) * std::sqrt(maximum.pearson / summary.n);
    if (sums.exact_rows + sums.heavy_clusters > 0 && covariance.deviation(j) < 1e-5 * usual)
      std::fill_n(covariance.root[j], root.columns(), kNaN);
  }
  return covariance;
}

}  // namespace expfam
