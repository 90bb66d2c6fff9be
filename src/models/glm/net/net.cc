#include "models/glm/net/net.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "base/text.h"
#include "design/limits.h"
#include "models/glm/net/path.h"
#include "models/glm/options.h"
#include "models/glm/supremum.h"
#include "simd/random.h"
#include "table/column.h"

namespace expfam {
namespace {

constexpr std::size_t kPathLength = 100;

Maximum fit_null(RowSource& rows, const Regression& regression, const ResponseSums& response,
                 const MaximiseOptions& naming, const Control& control) {
  Maximum null = supremum(*rows.without_predictors(), regression, response, naming, control);
  if (!null.regular()) {
    throw NoAnswerError(
        "the intercept, which has no penalty, has no finite estimate: some outcome never occurs");
  }
  return null;
}

class NetFit {
 public:
  NetFit(RowSource& rows, const Regression& regression, const ResponseSums& response,
         const FitOptions& options, const MaximiseOptions& naming, FitSummary& summary)
      : rows_(rows),
        response_(response),
        options_(options),
        naming_(naming),
        summary_(summary),
        regression_(with_shape(regression)),
        null_(fit_null(rows, regression_, response, naming, options.control)),
        path_(rows, regression_, null_, options.alpha, options.control) {}

  Maximum run() {
    warn_of_constants();
    summary_.alpha = options_.alpha;
    const double* given = std::get_if<double>(&options_.lambda);
    NetSolution solution = given != nullptr ? solve(*given) : trace();
    summary_.nonzero = solution.nonzero;
    const std::size_t size = solution.coefficients.size();
    Maximum result{.coefficients = std::move(solution.coefficients),
                   .covariance = {Vector(size, kNaN), Matrix(size, 0)},
                   .iterations = path_.iterations(),
                   .shape = regression_.shape};
    PassSums sums;
    rows_.sum(result.request(), sums);
    if (!std::isfinite(sums.totals.deviance)) fail(summary_.lambda);
    result.deviance = sums.totals.deviance;
    result.pearson = kNaN;
    return result;
  }

 private:
  /// A shape that changed along the path would make the objective another for each lambda, and
  /// with many columns unbounded.
  Regression with_shape(const Regression& regression) {
    if (!regression.estimates_shape()) return regression;
    const std::size_t columns = rows_.shape().columns;
    if (columns <= kMaxInfluenceColumns && double(5 * columns) <= response_.observations) {
      return regression.with_shape(
          supremum(rows_, regression, response_, naming_, options_.control).shape);
    }
    const std::string_view name = regression.shape_facts.name;
    summary_.warnings.push_back(
        {"shape_from_null",
         compose("there are too many columns to estimate {0} without a penalty, so it is that of "
                 "the model without predictors; to set it, write {1}({0}=...)",
                 name, regression.name)});
    return regression.with_shape(
        fit_null(rows_, regression, response_, naming_, options_.control).shape);
  }

  void warn_of_constants() {
    const Vector& inverse_scales = path_.scaling().inverse_scales;
    const auto first = std::ranges::find(inverse_scales, 0);
    if (first == inverse_scales.end()) return;
    summary_.warnings.push_back(
        {"constant",
         compose("the coefficient is 0 for {} with the same value in every row, such as {}",
                 count_of(std::ranges::count(inverse_scales, 0), "column"),
                 quote(naming_.column_name(first - inverse_scales.begin())))});
  }

  [[nodiscard]] std::string failure(double lambda) const {
    return compose("the elastic net did not converge at lambda {:.6g}{}", lambda,
                   regression_.bounded() ? compose(": with the {} link, its optimum may put a mean "
                                                   "on the edge of its range; try another link",
                                                   regression_.link->facts().name)
                                         : "");
  }
  [[noreturn]] void fail(double lambda) const { throw NoAnswerError(failure(lambda)); }

  NetSolution solve(double lambda) {
    std::optional<NetSolution> solution = path_.solve(summary_.lambda = lambda);
    if (!solution) fail(lambda);
    return std::move(*solution);
  }

  /// The largest lambda says nothing of how much its ridge shrinks: that is by its ratio to the
  /// curvature. A choice among lambdas must reach those that hardly shrink.
  [[nodiscard]] double usual_ratio() const {
    const double ratio = response_.observations > double(path_.scaling().columns()) ? 1e-4 : 1e-2;
    if (options_.alpha == 1 || !is_cross_validated(options_)) return ratio;
    PassSums sums;
    PassRequest request = null_.request();
    request.information = Information::kExpected;
    rows_.without_predictors()->sum(request, sums);
    const double ridge = (1 - options_.alpha) * path_.largest_lambda();
    return ratio * std::min(1.0, sums.totals.information / response_.weight / ridge);
  }

  [[nodiscard]] Vector lambdas() const {
    if (!(path_.largest_lambda() > 0))
      throw NoAnswerError("there is no path: every coefficient is 0 for any lambda");
    const double ratio = options_.lambda_min_ratio ? *options_.lambda_min_ratio : usual_ratio();
    Vector values(kPathLength);
    for (std::size_t k = 0; k < kPathLength; ++k)
      values[k] = path_.largest_lambda() * std::pow(ratio, double(k) / (kPathLength - 1));
    return values;
  }

  NetSolution trace() {
    Path path{lambdas()};
    std::vector<NetSolution> solutions = path_.trace(path.lambda);
    if (solutions.empty()) fail(path.lambda[0]);
    if (solutions.size() < kPathLength) {
      summary_.warnings.push_back(
          {"path_cut", "the path ends early, since " + failure(path.lambda[solutions.size()])});
      path.lambda.resize(solutions.size());
    }
    std::size_t chosen = solutions.size() - 1;
    if (is_cross_validated(options_)) {
      chosen = cross_validate(path);
      solutions[chosen] = solve(path.lambda[chosen]);
    }
    summary_.lambda = path.lambda[chosen];
    NetSolution result = solutions[chosen];
    for (NetSolution& solution : solutions) {
      path.deviance.push_back(solution.deviance);
      path.nonzero.push_back(double(solution.nonzero));
      path.coefficients.push_back(std::move(solution.coefficients));
    }
    summary_.path = std::make_shared<const Path>(std::move(path));
    return result;
  }

  /// A fold's weight, and its deviance for each lambda under the fit to the other rows.
  struct Fold {
    double weight;
    Vector deviances;
  };

  [[nodiscard]] Fold hold_out(std::size_t index, std::span<const double> lambdas,
                              const Control& control) const {
    const std::unique_ptr<RowSource> others = rows_.fold(index, false, control);
    const Maximum null = fit_null(*others, regression_, others->sum_response(), naming_, control);
    const std::vector<NetSolution> solutions =
        NetPath(*others, regression_, null, options_.alpha, control).trace(lambdas);
    const std::unique_ptr<RowSource> own = rows_.fold(index, true, control);
    Fold fold{own->sum_response().weight, {}};
    constexpr std::size_t kAtOnce = 12;
    for (std::size_t first = 0; first < solutions.size(); first += kAtOnce) {
      PassRequest request{
          .shape = regression_.shape, .detail = Detail::kDeviance, .with_score = false};
      for (const NetSolution& solution :
           std::span(solutions).subspan(first, std::min(kAtOnce, solutions.size() - first))) {
        request.parameters.insert(request.parameters.end(), solution.coefficients.begin(),
                                  solution.coefficients.end());
      }
      PassSums sums;
      own->sum(request, sums);
      for (const RowTotals& point : sums.points) fold.deviances.push_back(point.deviance);
    }
    fold.deviances.resize(lambdas.size(), kNaN);
    return fold;
  }

  std::size_t cross_validate(Path& path) {
    std::vector<Fold> folds(options_.folds);
    for_each_chunk(options_.control, "cross-validating", folds.size(),
                   [&](std::size_t index, std::size_t worker) {
                     Control control = quietly(options_.control, 1);
                     if (worker == 0)
                       control.progress = [&](const Progress&) {
                         check_in(options_.control, {"cross-validating", index, folds.size()});
                       };
                     try {
                       folds[index] = hold_out(index, path.lambda, control);
                     } catch (const NoAnswerError& error) {
                       throw NoAnswerError(
                           compose("without the rows of fold {}, {}", index + 1, error.what()));
                     }
                   });
    std::size_t best = 0;
    for (std::size_t k = 0; k < path.lambda.size(); ++k) {
      double mean = 0;
      double variance = 0;
      for (const Fold& fold : folds) mean += fold.deviances[k] / response_.weight;
      for (const Fold& fold : folds)
        variance +=
            fold.weight / response_.weight * std::pow((fold.deviances[k] / fold.weight) - mean, 2);
      path.cv_deviance.push_back(mean);
      path.cv_std_error.push_back(std::sqrt(variance / double(folds.size() - 1)));
      if (mean < path.cv_deviance[best] || std::isnan(path.cv_deviance[best])) best = k;
    }
    if (!std::isfinite(path.cv_deviance[best]))
      throw NoAnswerError("no lambda gives every held-out row a valid mean; try another link");
    if (const auto lost = std::ranges::count_if(path.cv_deviance,
                                                [](double value) { return !std::isfinite(value); });
        lost > 0) {
      summary_.warnings.push_back(
          {"cv_undefined", compose("{} lambdas could not be judged, since some fold has no "
                                   "solution, or gives a held-out row no valid mean",
                                   lost)});
    }
    std::size_t simplest = 0;
    while (!(path.cv_deviance[simplest] <= path.cv_deviance[best] + path.cv_std_error[best]))
      ++simplest;
    path.lambda_min = path.lambda[best];
    path.lambda_1se = path.lambda[simplest];
    constexpr std::size_t kLastFew = 10;
    if (best + 1 == kPathLength && path.cv_deviance[best - kLastFew] - path.cv_deviance[best] >
                                       0.01 * path.cv_std_error[best]) {
      summary_.warnings.push_back({"path_end",
                                   "the smallest lambda did best, so a smaller one may do better; "
                                   "lower --lambda-min-ratio"});
    }
    return lambda_word(options_) == "cv" ? best : simplest;
  }

  RowSource& rows_;
  const ResponseSums& response_;
  const FitOptions& options_;
  const MaximiseOptions& naming_;
  FitSummary& summary_;
  Regression regression_;
  Maximum null_;
  NetPath path_;
};

}  // namespace

Numbers deal_folds(const Observations& observations, const Regression& regression,
                   const FitOptions& options) {
  if (!is_cross_validated(options)) return {};
  const bool clustered = observations.clusters > 0;
  const std::size_t units = clustered ? observations.clusters : observations.response.size();
  if (units < options.folds)
    refuse("there are {} folds, but only {}", options.folds,
           count_of(units, clustered ? "cluster" : "row"));
  Vector keys(units);
  draw_uniform({options.seed}, 0, keys);
  if (!clustered && !regression.has_support(DevianceFacts::Support::kContinuous)) {
    for_each_value<double>(observations.response, [&](std::size_t row, double y) {
      keys[row] += regression.has_classes() ? y : std::min(std::ceil(y), 1.0);
    });
  }
  std::vector<std::size_t> order(units);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t unit) { return keys[unit]; });
  std::vector<std::int32_t> folds(units);
  for (std::size_t k = 0; k < units; ++k) folds[order[k]] = std::int32_t(k % options.folds);
  return clustered ? recode(observations.cluster, folds, options.folds) : Numbers(std::move(folds));
}

Maximum maximise_net(RowSource& rows, const Regression& regression, const ResponseSums& response,
                     const FitOptions& options, const MaximiseOptions& naming,
                     FitSummary& summary) {
  return NetFit(rows, regression, response, options, naming, summary).run();
}

}  // namespace expfam
