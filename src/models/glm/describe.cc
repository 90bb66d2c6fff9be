// Results as JSON.

#include <algorithm>
#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "models/glm/bayes/summary.h"
#include "models/glm/model.h"

namespace expfam {
namespace {

constexpr auto kCounts = std::to_array<std::pair<const char*, double FitSummary::*>>(
    {{"n", &FitSummary::n},
     {"df_residual", &FitSummary::df_residual},
     {"df_null", &FitSummary::df_null}});
constexpr auto kStatistics = std::to_array<std::pair<const char*, double FitSummary::*>>(
    {{"deviance", &FitSummary::deviance},
     {"null_deviance", &FitSummary::null_deviance},
     {"dispersion", &FitSummary::dispersion},
     {"log_likelihood", &FitSummary::log_likelihood},
     {"aic", &FitSummary::aic},
     {"bic", &FitSummary::bic}});

std::string ratio_name(const Fit& fit) {
  if (fit.link == "logit") return "odds ratio";
  if (fit.link == "cloglog") return "hazard ratio";
  if (fit.link != "log")
    refuse(
        "with the {} link, a coefficient's exponential is no ratio; that needs the logit, log or "
        "cloglog link",
        fit.link);
  return fit.family.ends_with("poisson") || fit.family == "negbinomial" ? "rate ratio"
         : fit.family.ends_with("binomial")                             ? "risk ratio"
                                                                        : "mean ratio";
}

Json describe_row(const Coefficient& row, const TableOptions& options) {
  Json result = describe(row);
  if (options.exponentiate) {
    result.update({{"ratio", describe(std::exp(row.estimate))},
                   {"ratio_low", describe(std::exp(row.conf_low))},
                   {"ratio_high", describe(std::exp(row.conf_high))}});
  }
  return result;
}

void describe_penalty(const Fit& fit, Json& result) {
  result.update({{"lambda", fit.lambda}, {"alpha", fit.alpha}, {"nonzero", fit.nonzero}});
  if (!fit.path) return;
  const Path& path = *fit.path;
  Json& described = result["path"];
  for (const auto& [name, list] : kPathLists) {
    if (!(path.*list).empty()) described[name] = describe(path.*list);
  }
  if (!path.cv_deviance.empty())
    described.update({{"lambda_min", path.lambda_min}, {"lambda_1se", path.lambda_1se}});
  for (const Vector& coefficients : path.coefficients)
    described["coefficients"].push_back(describe(coefficients));
}

Path read_path(const Json& described, std::size_t size) {
  Path path;
  for (const auto& [name, list] : kPathLists)
    path.*list = read_numbers(described.value(name, Json::array()));
  path.lambda_min = described.value("lambda_min", kNaN);
  path.lambda_1se = described.value("lambda_1se", kNaN);
  for (const Json& row : described.at("coefficients"))
    path.coefficients.push_back(read_numbers(row));
  const auto is_ragged = [&](const Vector& row) { return row.size() != size; };
  const auto is_short = [&](const auto& list) {
    const bool absent = std::string_view(list.first).starts_with("cv") && path.cv_deviance.empty();
    return (path.*list.second).size() != (absent ? 0 : path.coefficients.size());
  };
  if (std::ranges::any_of(path.coefficients, is_ragged) ||
      std::ranges::any_of(kPathLists, is_short))
    refuse("its path has the wrong shape");
  return path;
}

}  // namespace

Json describe(const Coefficient& row) {
  Json result = row.response.empty() ? Json::object() : Json{{"response", row.response}};
  result.update({{"term", row.term},
                 {"estimate", describe(row.estimate)},
                 {"std_error", describe(row.std_error)},
                 {"statistic", describe(row.statistic)},
                 {"p_value", describe(row.p_value)},
                 {"conf_low", describe(row.conf_low)},
                 {"conf_high", describe(row.conf_high)}});
  return result;
}

Json describe(const Fit& fit, const TableOptions& options) {
  const Model::State& state = fit.model.state();
  const bool has_formula = state.encoding && !state.arrays;
  Json result{{"family", fit.family},
              {"link", fit.link},
              {"method", fit.method},
              {"vcov", fit.vcov},
              {"n_clusters", fit.n_clusters},
              {"n_strata", fit.n_strata},
              {"intervals", fit.intervals},
              {"level", options.level.value_or(fit.level)},
              {"formula", has_formula ? Json(state.encoding->formula.syntax.source()) : Json()},
              {"event", state.event.empty() ? Json() : Json(state.event)},
              {"reference_levels", Json::object()},
              {"converged", fit.converged},
              {"iterations", fit.iterations},
              {"n_dropped", fit.n_dropped}};
  if (has_formula) {
    for (const auto& [factor, level] : reference_levels(*state.encoding)) {
      result["reference_levels"][factor] = level;
    }
  }
  for (const auto& [name, member] : kCounts)
    result[name] = std::isnan(fit.*member) ? Json() : describe_count(fit.*member);
  for (const auto& [name, member] : kStatistics) result[name] = describe(fit.*member);
  for (const auto& [name, member] : kShapes) {
    if (!std::isnan(fit.*member))
      result.update({{name, describe(fit.*member)},
                     {compose("{}_std_error", name), describe(fit.shape_std_error)}});
  }
  if (!fit.classes.empty()) result["classes"] = fit.classes;
  if (fit.penalised()) describe_penalty(fit, result);
  result["statistic"] = std::isinf(state.degrees_of_freedom) ? "z" : "t";
  if (options.exponentiate) result["ratio"] = ratio_name(fit);
  Json& table = result["coefficients"] = Json::array();
  for (const Coefficient& row : fit.coefficients(options.level))
    table.push_back(describe_row(row, options));
  if (fit.posterior) describe_posterior(*fit.posterior, result);
  if (fit.posterior && !fit.posterior->extra.empty() && options.exponentiate)
    table.back().update({{"ratio", {}}, {"ratio_low", {}}, {"ratio_high", {}}});
  for (const std::string& sum : options.contrasts)
    result["contrasts"].push_back(describe_row(fit.contrast(sum, options.level), options));
  result["warnings"] = describe(fit.warnings);
  return result;
}

FitSummary read_summary(const Json& fit) {
  FitSummary summary{.family = fit.at("family"),
                     .link = fit.at("link"),
                     .method = fit.at("method"),
                     .vcov = fit.value("vcov", "model"),
                     .intervals = fit.value("intervals", "wald"),
                     .level = fit.value("level", 0.95),
                     .n_clusters = fit.value("n_clusters", std::size_t(0)),
                     .n_strata = fit.value("n_strata", std::size_t(0)),
                     .n_dropped = fit.at("n_dropped"),
                     .iterations = fit.at("iterations"),
                     .lambda = fit.value("lambda", 0.0),
                     .alpha = fit.value("alpha", 1.0),
                     .nonzero = fit.value("nonzero", std::size_t(0)),
                     .classes = fit.value("classes", std::vector<std::string>())};
  for (const auto& [name, member] : kShapes) {
    if (!fit.contains(name)) continue;
    summary.*member = read_number(fit.at(name));
    summary.shape_std_error = read_number(fit.at(compose("{}_std_error", name)));
  }
  for (const auto& [name, member] : kCounts) summary.*member = read_number(fit.at(name));
  for (const auto& [name, member] : kStatistics) summary.*member = read_number(fit.at(name));
  for (const Json& row : fit.at("coefficients")) {
    summary.estimate.push_back(read_number(row.at("estimate")));
    summary.std_error.push_back(read_number(row.at("std_error")));
    if (summary.intervals != "profile") continue;
    summary.conf_low.push_back(read_number(row.at("conf_low")));
    summary.conf_high.push_back(read_number(row.at("conf_high")));
  }
  if (fit.contains("path"))
    summary.path = std::make_shared<const Path>(read_path(fit.at("path"), summary.estimate.size()));
  for (const Json& warning : fit.at("warnings")) {
    summary.warnings.push_back({warning.at("code"), warning.at("message")});
  }
  return summary;
}

std::vector<Column> describe(Prediction prediction, std::span<const std::string> classes) {
  std::vector<Column> columns;
  for (const auto& [name, list] : kPredictionLists) {
    if ((prediction.*list).empty() &&
        columns.size() >= kUsualLists * std::max<std::size_t>(classes.size(), 1))
      break;
    const auto values = std::make_shared<const Vector>(std::move(prediction.*list));
    const std::size_t width = std::max<std::size_t>(classes.size(), 1);
    for (std::size_t k = 0; k < width; ++k) {
      columns.push_back(
          {classes.empty() ? name : compose("{}[{}]", name, classes[k]), ColumnKind::kNumber,
           Numbers(values->data() + k, values->size() / width, std::ptrdiff_t(width), values)});
    }
  }
  return columns;
}

std::vector<Column> describe(Diagnostics diagnostics) {
  std::vector<Column> columns;
  for (const auto& [name, list] : kDiagnosticLists)
    columns.push_back({name, ColumnKind::kNumber, std::move(diagnostics.*list)});
  return columns;
}

}  // namespace expfam
