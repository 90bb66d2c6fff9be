#include "report/text.h"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace expfam {
namespace {

std::string text_of(const Json& value) { return printable(value.get<std::string>()); }

std::string heading(const Json& fit) {
  std::string text = fit["formula"].is_null() ? "" : text_of(fit["formula"]) + "\n";
  text += compose("{} family, {} link; {}", text_of(fit["family"]), text_of(fit["link"]),
                  rows_text(fit));
  if (!fit["event"].is_null()) {
    text += compose("; the event is {}", quote(fit["event"].get<std::string>()));
  }
  if (fit["method"] == "firth") text += "; Firth's method";
  if (fit["vcov"] != "model") text += compose("; {} errors", text_of(fit["vcov"]));
  if (fit["n_clusters"] != 0) text += compose(" in {} clusters", fit["n_clusters"].dump());
  return text + "\n";
}

std::string coefficient_table(const Json& fit, const char* list, const char* title) {
  const double tail = 50 * (1 - fit["level"].get<double>());
  const bool ratios = fit.contains("ratio");
  Rows rows{{title, "estimate", "std. error", fit["statistic"], "p", compose("{:.8g}%", tail),
             compose("{:.8g}%", 100 - tail)}};
  if (ratios) rows[0].insert(rows[0].end() - 2, fit["ratio"].get<std::string>());
  for (const Json& row : fit[list]) {
    const double statistic = read_number(row["statistic"]);
    rows.push_back(
        {text_of(row["term"]), brief(row["estimate"], 5), brief(row["std_error"], 4),
         std::abs(statistic) < 1e5 ? compose("{:.2f}", statistic) : brief(row["statistic"], 3),
         p_text(row["p_value"]), brief(row[ratios ? "ratio_low" : "conf_low"], 4),
         brief(row[ratios ? "ratio_high" : "conf_high"], 4)});
    if (ratios) rows.back().insert(rows.back().end() - 2, brief(row["ratio"], 4));
  }
  return align(rows);
}

std::string footing(const Json& fit) {
  std::string text;
  for (const auto& [factor, level] : fit["reference_levels"].items()) {
    text += compose("{}{}[{}]", text.empty() ? "Reference levels: " : ", ", printable(factor),
                    text_of(level));
  }
  if (!text.empty()) text += "\n";
  text += compose("Deviance {} on {} degrees of freedom; null deviance {} on {}\nDispersion {}",
                  brief(fit["deviance"], 6), fit["df_residual"].dump(),
                  brief(fit["null_deviance"], 6), fit["df_null"].dump(),
                  fit["statistic"] == "z" ? "1 (fixed)" : brief(fit["dispersion"], 6));
  if (!fit["aic"].is_null()) {
    text += compose("; log-likelihood {}; AIC {}; BIC {}", brief(fit["log_likelihood"], 6),
                    brief(fit["aic"], 6), brief(fit["bic"], 6));
  }
  return text + "\n";
}

}  // namespace

std::string align(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) {
      widths[k] = std::max(widths[k], display_width(row[k]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    text += compose("{:<{}}", row[0], widths[0]);
    for (std::size_t k = 1; k < row.size(); ++k) text += compose("  {:>{}}", row[k], widths[k]);
    text += '\n';
  }
  return text;
}

std::string brief(const Json& number, int digits) {
  const double value = read_number(number);
  if (std::isnan(value)) return "NA";
  const double size = std::abs(value);
  if (size < 1e12 && size >= std::pow(10.0, digits - 1) - 0.5) return compose("{:.0f}", value);
  return value == 0 ? "0" : compose("{:#.{}g}", value, digits);
}

std::string p_text(const Json& value) {
  const double p = read_number(value);
  if (p < 1e-300) return "<1e-300";
  return p < 1e-4 ? compose("{:.1e}", p) : brief(value, 3);
}

std::string numbers_text(const Json& value, int digits) {
  constexpr std::size_t kShown = 12;
  if (!value.is_array())
    return value.is_null() ? "undefined" : compose("{:.{}g}", read_number(value) + 0.0, digits);
  std::vector<std::string> items;
  for (std::size_t k = 0; k < value.size(); ++k) {
    if (k + 2 < kShown || k + 1 == value.size() || value.size() <= kShown)
      items.push_back(numbers_text(value[k], digits));
    if (k + 2 == kShown && value.size() > kShown) items.emplace_back("...");
  }
  return "[" + join(items) + "]";
}

std::string spec_text(const Json& distribution) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : distribution["parameters"].items())
    parts.push_back(name + "=" + numbers_text(value, 10));
  const std::string between = distribution.contains("between")
                                  ? " between " + numbers_text(distribution["between"], 10)
                                  : "";
  return compose("{}({}){}", distribution["family"].get<std::string>(), join(parts), between);
}

std::string with_warnings(std::string text, std::span<const Warning> warnings) {
  for (const Warning& warning : warnings) text += "Warning: " + warning.message + "\n";
  return text;
}

std::string rows_text(const Json& result) {
  return compose(
      "{} {}{}", result["n"].dump(), result["n"] == 1 ? "row" : "rows",
      result["n_dropped"] != 0 ? compose(" ({} dropped)", result["n_dropped"].dump()) : "");
}

std::string fit_text(const Json& fit) {
  std::string text = compose("{}\n{}\n", heading(fit), coefficient_table(fit, "coefficients", ""));
  if (fit.contains("contrasts")) text += coefficient_table(fit, "contrasts", "Contrast") + "\n";
  text += footing(fit);
  if (fit.contains("covariance")) {
    std::vector<std::vector<std::string>> rows{{"Covariance"}};
    for (const Json& row : fit["covariance"]) {
      rows[0].push_back(text_of(fit["coefficients"][rows.size() - 1]["term"]));
      rows.push_back({rows[0].back()});
      for (const Json& value : row) rows.back().push_back(brief(value, 4));
    }
    text += "\n" + align(rows);
  }
  return text;
}

}  // namespace expfam
