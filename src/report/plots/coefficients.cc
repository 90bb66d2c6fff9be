// A regression's plots that need no rows: its coefficients, its path and its draws.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <nlohmann/json.hpp>

#include "base/constants.h"
#include "base/text.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/glm/model.h"
#include "report/plots/bins.h"
#include "report/plots/reports.h"
#include "report/text.h"

namespace expfam {
namespace {

constexpr std::size_t kMostRows = 50;
constexpr std::size_t kMostPaths = 60;
constexpr std::size_t kNamedPaths = 9;
constexpr std::size_t kMostDrawn = 12;

/// The `most` places with the largest scores that are above 0, the largest first.
std::vector<std::size_t> largest(const Vector& scores, std::size_t most) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t j) { return !(scores[j] > 0); });
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t j) { return scores[j]; });
  order.resize(std::min(order.size(), most));
  return order;
}

/// How far each coefficient stands out. An intercept would only set the scale of the others.
Vector prominence(const Json& table, const Fit& fit) {
  Vector scores(fit.estimate.size());
  for (std::size_t j = 0; j < scores.size(); ++j) {
    const double size = std::abs(read_number(table[j]["estimate"]));
    const double error = read_number(table[j]["std_error"]);
    if (table[j]["term"] == "(Intercept)" && scores.size() > predictors_of(fit)) continue;
    if (std::isfinite(size)) scores[j] = error > 0 ? 1 + (size / error) : size;
  }
  return scores;
}

void plot_table(const Json& description, const Fit& fit, Report& report) {
  const Json& table = description["coefficients"];
  const bool ratios = description.contains("ratio");
  const Vector scores = prominence(table, fit);
  std::vector<std::size_t> shown = largest(scores, kMostRows);
  std::ranges::sort(shown);
  Axis terms;
  Marks dots;
  Marks rules;
  for (const std::size_t j : shown) {
    dots.y.push_back(double(terms.labels.size()));
    terms.labels.push_back(row_label(table[j], "term"));
    dots.x.push_back(read_number(table[j][ratios ? "ratio" : "estimate"]));
    rules.x.push_back(read_number(table[j][ratios ? "ratio_low" : "conf_low"]));
    rules.x2.push_back(read_number(table[j][ratios ? "ratio_high" : "conf_high"]));
  }
  rules.y = dots.y;
  std::string caption =
      fit.penalised() ? "The estimates that are not 0."
                      : compose(
                            "Estimates with {:g}% intervals. One that crosses the dotted line "
                            "may have no effect.",
                            100 * read_number(description["level"]));
  if (largest(scores, kMostRows + 1).size() > kMostRows)
    caption += compose(" Only the {} that stand out most are shown.", kMostRows);
  if (!std::ranges::all_of(fit.estimate, [](double x) { return std::isfinite(x); }))
    caption += " Those with no finite estimate are left out.";
  Chart({description.value("ratio", "estimate"), ratios ? Scale::kLog : Scale::kLinear}, terms)
      .add(Mark::kGuide, {.x = {ratios ? 1.0 : 0.0}})
      .add(Mark::kRule, rules)
      .add(Mark::kDots, dots)
      .finish(report, "coefficients", caption);
}

void plot_path(const Json& table, const Fit& fit, Report& report) {
  const Path& path = *fit.path;
  const Axis lambdas{"lambda", Scale::kLog};
  // Those that enter first.
  Vector scores(fit.estimate.size());
  for (const Vector& row : path.coefficients) {
    for (std::size_t j = 0; j < row.size(); ++j)
      scores[j] += row[j] != 0 && table[j]["term"] != "(Intercept)" ? 1 : 0;
  }
  const std::vector<std::size_t> shown = largest(scores, kMostPaths);
  const auto line_of = [&](std::size_t j) {
    return Marks{path.lambda, for_entries(1, path.lambda.size(),
                                          [&](auto, auto k) { return path.coefficients[k][j]; })};
  };
  Chart chart(lambdas, {"coefficient"});
  for (std::size_t k = kNamedPaths; k < shown.size(); ++k)
    chart.add(Mark::kFaintLine, line_of(shown[k]));
  for (std::size_t k = 0; k < std::min(kNamedPaths, shown.size()); ++k) {
    Marks line = line_of(shown[k]);
    line.series = row_label(table[shown[k]], "term");
    chart.add(Mark::kLine, line);
  }
  chart.add(Mark::kGuide, {.x = {fit.lambda}})
      .finish(report, "path",
              compose("The coefficients that enter first{}, as the penalty changes. The table is "
                      "for the dotted line.",
                      shown.size() == kMostPaths ? compose(", {} of them", kMostPaths) : ""));
  if (path.cv_deviance.empty()) return;
  Marks band{path.lambda, path.cv_deviance, {}, path.cv_deviance};
  add_scaled(-1, path.cv_std_error, band.y.data());
  add_scaled(1, path.cv_std_error, band.y2.data());
  Chart(lambdas, {"held-out deviance"})
      .add(Mark::kBand, band)
      .add(Mark::kLine, {path.lambda, path.cv_deviance})
      .add(Mark::kGuide, {.x = {path.lambda_min, path.lambda_1se}})
      .finish(report, "cross-validation",
              "The mean deviance of held-out rows, with one standard error. The dotted lines are "
              "its minimum, and the largest penalty within one standard error of that.");
}

void plot_draws(const Json& table, const Fit& fit, Report& report) {
  const Posterior& posterior = *fit.posterior;
  const std::size_t size = posterior.mean.size();
  // With too many to show, those that mix worst or else stand out most.
  Vector scores = posterior.sampled() ? posterior.rhat : prominence(table, fit);
  scores.resize(size, kInfinity);
  for (double& score : scores) score += 1;
  std::vector<std::size_t> shown = largest(scores, kMostDrawn);
  std::ranges::sort(shown);
  const Sample draws{posterior.draws.data(), posterior.draws.size() / size, size};
  const std::string choice =
      size > kMostDrawn ? compose(" The {} parameters shown are those that {}.", kMostDrawn,
                                  posterior.sampled() ? "mix worst" : "stand out most")
                        : "";
  for (const std::size_t j : shown) {
    const std::string name = row_label(table[j], "term");
    const Vector values = column_of(draws, j);
    const Bins bins(values);
    Chart({name}, bins.height())
        .add(Mark::kBars, bins.bars(values))
        .add(Mark::kGuide,
             {.x = {read_number(table[j]["conf_low"]), read_number(table[j]["conf_high"])}})
        .finish(report, "posterior of " + name,
                "The draws, and their central interval." + bins.omission() + choice);
    if (!posterior.sampled()) continue;
    const std::size_t length = draws.size / posterior.chains;
    Chart trace({"draw"}, {name});
    for (std::size_t chain = 0; chain < posterior.chains; ++chain) {
      trace.add(Mark::kThinLine,
                {.x = every_few(even_grid({1, double(length)}, length), 125),
                 .y = every_few(column_of(draws.part(chain * length, length), j), 125),
                 .series = compose("chain {}", chain + 1)});
    }
    trace.finish(report, "trace of " + name,
                 compose("Chains that have mixed overlap, and do not drift. R-hat is {:.3f}.",
                         posterior.rhat[j]));
  }
}

}  // namespace

void plot_coefficients(const Json& description, const Fit& fit, Report& report) {
  plot_table(description, fit, report);
  if (fit.path) plot_path(description["coefficients"], fit, report);
  if (fit.posterior && !fit.posterior->draws.empty())
    plot_draws(description["coefficients"], fit, report);
}

}  // namespace expfam
