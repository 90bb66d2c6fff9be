// Results as JSON, and models as files. docs/model-format.md documents the latter.

#include <algorithm>
#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"
#include "models/glm/model.h"
#include "models/glm/regression.h"

namespace expfam {
namespace {

constexpr std::string_view kKind = "glm";
constexpr int kFormatVersion = 1;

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

FitSummary read_summary(const Json& fit) {
  FitSummary summary{.family = fit.at("family"),
                     .link = fit.at("link"),
                     .method = fit.at("method"),
                     .vcov = fit.value("vcov", "model"),
                     .n_clusters = fit.value("n_clusters", std::size_t(0)),
                     .n_dropped = fit.at("n_dropped"),
                     .iterations = fit.at("iterations")};
  for (const auto& [name, member] : kCounts) summary.*member = read_number(fit.at(name));
  for (const auto& [name, member] : kStatistics) summary.*member = read_number(fit.at(name));
  for (const Json& row : fit.at("coefficients")) {
    summary.estimate.push_back(read_number(row.at("estimate")));
    summary.std_error.push_back(read_number(row.at("std_error")));
  }
  for (const Json& warning : fit.at("warnings")) {
    summary.warnings.push_back({warning.at("code"), warning.at("message")});
  }
  return summary;
}

Json save_sparse(const std::vector<SparseVector>& vectors) {
  Json list = Json::array();
  for (const SparseVector& vector : vectors) {
    Json& entries = list.emplace_back(Json::array());
    for (const Entry& entry : vector) entries.push_back({entry.index, entry.value});
  }
  return list;
}

std::vector<SparseVector> load_sparse(const Json& list, std::size_t size) {
  std::vector<SparseVector> vectors;
  for (const Json& entries : list) {
    SparseVector& vector = vectors.emplace_back();
    for (const Json& entry : entries) {
      vector.push_back({entry.at(0), entry.at(1)});
      if (vector.back().index >= size) refuse("a direction in it has too many entries");
    }
  }
  return vectors;
}

std::vector<double> load_numbers(const Json& list, std::size_t size) {
  std::vector<double> numbers = read_numbers(list);
  if (numbers.size() != size) {
    refuse("a list in it has {}, not {}", count_of(numbers.size(), "number"), size);
  }
  return numbers;
}

Json save_covariance(const RootForm& covariance) {
  Json root = Json::array();
  for (std::size_t j = 0; j < covariance.root.rows(); ++j) {
    root.push_back(describe({covariance.root[j], covariance.root.columns()}));
  }
  return {{"diagonal", describe(covariance.diagonal)}, {"root", std::move(root)}};
}

RootForm load_covariance(const Json& saved, std::size_t size) {
  const Json& root = saved.at("root");
  const std::size_t width = size == 0 ? 0 : root.at(0).size();
  const auto is_ragged = [&](const Json& row) { return row.size() != width; };
  if (root.size() != size || std::ranges::any_of(root, is_ragged)) {
    refuse("its covariance has the wrong shape");
  }
  RootForm covariance{load_numbers(saved.at("diagonal"), size), Matrix(size, width)};
  for (std::size_t j = 0; j < size; ++j) {
    std::ranges::copy(read_numbers(root.at(j)), covariance.root[j]);
  }
  return covariance;
}

Model::State load_state(const Json& saved) {
  Model::State state{read_summary(saved.at("fit")),
                     std::make_shared<Encoding>(load_encoding(saved.at("design")))};
  const std::size_t size = term_names(state).size();
  if (state.summary.estimate.size() != size) refuse("its coefficients do not match its formula");
  find_link(state.summary.link);
  if (saved.at("from_arrays").get<bool>()) {
    const Formula& formula = state.encoding->formula;
    state.arrays = {size - (formula.intercept ? 1 : 0), formula.intercept,
                    !formula.offsets.empty()};
  }
  if (const Json& event = saved.at("fit").at("event"); !event.is_null()) state.event = event;
  const std::vector<double> means = load_numbers(saved.at("mean_range"), 2);
  state.means = {means[0], means[1]};
  state.degrees_of_freedom = read_number(saved.at("degrees_of_freedom"));
  state.coefficients = load_numbers(saved.at("coefficients"), size);
  state.covariance = load_covariance(saved.at("covariance"), size);
  state.dependencies = load_sparse(saved.at("dependencies"), size);
  const Json& separation = saved.at("separation");
  const std::size_t dimension = separation.at("directions").size();
  state.separation = {
      load_sparse(separation.at("directions"), size), load_sparse(separation.at("rows"), dimension),
      load_numbers(separation.at("centre"), dimension), read_number(separation.at("margin"))};
  return state;
}

Model load_model(std::string_view bytes, std::string_view label) {
  try {
    return Model(
        std::make_shared<Model::State>(load_state(parse_saved(bytes, kKind, kFormatVersion))));
  } catch (const InputError& error) {
    refuse("cannot load {} as a model: {}", label, error.what());
  } catch (const Json::exception& error) {
    refuse("cannot load {} as a model: it is damaged ({})", label, printable(error.what()));
  }
}

std::string ratio_name(const Fit& fit) {
  if (fit.link == "logit") return "odds ratio";
  if (fit.link == "cloglog") return "hazard ratio";
  if (fit.link != "log")
    refuse(
        "with the {} link, a coefficient's exponential is no ratio; that needs the logit, log or "
        "cloglog link",
        fit.link);
  return fit.family.ends_with("poisson")    ? "rate ratio"
         : fit.family.ends_with("binomial") ? "risk ratio"
                                            : "mean ratio";
}

Json describe_row(const Coefficient& row, const TableOptions& options) {
  Json result{{"term", row.term},
              {"estimate", describe(row.estimate)},
              {"std_error", describe(row.std_error)},
              {"statistic", describe(row.statistic)},
              {"p_value", describe(row.p_value)},
              {"conf_low", describe(row.conf_low)},
              {"conf_high", describe(row.conf_high)}};
  if (options.exponentiate) {
    result.update({{"ratio", describe(std::exp(row.estimate))},
                   {"ratio_low", describe(std::exp(row.conf_low))},
                   {"ratio_high", describe(std::exp(row.conf_high))}});
  }
  return result;
}

}  // namespace

Json describe(const Fit& fit, const TableOptions& options) {
  const Model::State& state = fit.model.state();
  const bool has_formula = state.encoding && !state.arrays;
  Json result{{"family", fit.family},
              {"link", fit.link},
              {"method", fit.method},
              {"vcov", fit.vcov},
              {"n_clusters", fit.n_clusters},
              {"level", options.level},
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
  for (const auto& [name, member] : kCounts) result[name] = describe_count(fit.*member);
  for (const auto& [name, member] : kStatistics) result[name] = describe(fit.*member);
  result["statistic"] = std::isinf(state.degrees_of_freedom) ? "z" : "t";
  if (options.exponentiate) result["ratio"] = ratio_name(fit);
  Json& table = result["coefficients"] = Json::array();
  for (const Coefficient& row : fit.coefficients(options.level))
    table.push_back(describe_row(row, options));
  for (const std::string& sum : options.contrasts)
    result["contrasts"].push_back(describe_row(fit.contrast(sum, options.level), options));
  result["warnings"] = describe(fit.warnings);
  return result;
}

std::vector<Column> describe(Prediction prediction) {
  std::vector<Column> columns;
  for (const auto& [name, list] : kPredictionLists) {
    columns.push_back({name, ColumnKind::kNumber, std::move(prediction.*list)});
  }
  return columns;
}

std::string Model::to_bytes() const {
  const State& state = *state_;
  Json saved = saved_header(kKind, kFormatVersion);
  saved["fit"] = describe(Fit(*this));
  saved["design"] = save_encoding(*encoding_of(state));
  saved["from_arrays"] = state.arrays.has_value();
  saved["mean_range"] = describe(std::array{state.means.lower, state.means.upper});
  saved["degrees_of_freedom"] = describe(state.degrees_of_freedom);
  saved["coefficients"] = describe(state.coefficients);
  saved["covariance"] = save_covariance(state.covariance);
  saved["dependencies"] = save_sparse(state.dependencies);
  saved["separation"] = {{"directions", save_sparse(state.separation.directions)},
                         {"rows", save_sparse(state.separation.rows)},
                         {"centre", describe(state.separation.centre)},
                         {"margin", describe(state.separation.margin)}};
  return to_text(saved) + "\n";
}

void Model::save(const std::filesystem::path& path) const { write_file(path, to_bytes()); }

Model Model::from_bytes(std::string_view bytes) { return load_model(bytes, "these bytes"); }

Model Model::load(const std::filesystem::path& path) {
  return load_model(read_file(path).view, file_label(path));
}

}  // namespace expfam
