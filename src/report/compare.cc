#include <nlohmann/json.hpp>

#include "report/glm.h"
#include "report/text.h"

namespace expfam {
namespace {

struct Field {
  const char* key;
  const char* title;
  double ComparedModel::* member;
  bool bayesian;
  int digits;
};

constexpr auto kFields = std::to_array<Field>(
    {{"log_likelihood", "log-likelihood", &ComparedModel::log_likelihood, false, 6},
     {"aic", "AIC", &ComparedModel::aic, false, 6},
     {"bic", "BIC", &ComparedModel::bic, false, 6},
     {"statistic", "chi-squared", &ComparedModel::statistic, false, 4},
     {"df", "df", &ComparedModel::df, false, 1},
     {"p_value", "p", &ComparedModel::p_value, false, 3},
     {"log_evidence", "log-evidence", &ComparedModel::log_evidence, true, 5},
     {"log_bayes_factor", "log Bayes factor", &ComparedModel::log_bayes_factor, true, 3},
     {"elpd_loo", "elpd", &ComparedModel::elpd_loo, true, 5},
     {"elpd_difference", "difference", &ComparedModel::elpd_difference, true, 3},
     {"difference_std_error", "std. error", &ComparedModel::difference_std_error, true, 3}});

}  // namespace

Json describe(const Comparison& result) {
  Json models = Json::array();
  for (const ComparedModel& model : result.models) {
    Json& row = models.emplace_back(
        Json{{"model", model.name}, {"parameters", describe_count(model.parameters)}});
    for (const Field& field : kFields) {
      if (field.bayesian == result.bayesian) row[field.key] = describe(model.*field.member);
    }
  }
  return {{"models", std::move(models)}, {"warnings", describe(result.warnings)}};
}

std::string comparison_text(const Json& result) {
  Rows rows{{"", "parameters"}};
  for (const Json& model : result["models"]) {
    rows.push_back({row_label(model, "model"), model["parameters"].dump()});
    for (const Field& field : kFields) {
      if (!model.contains(field.key)) continue;
      if (rows.size() == 2) rows[0].emplace_back(field.title);
      rows.back().push_back(field.member == &ComparedModel::p_value
                                ? p_text(model[field.key])
                                : brief(model[field.key], field.digits));
    }
  }
  return draft_of(rows);
}

std::string to_text(const Comparison& result) {
  return with_warnings(comparison_text(describe(result)), result.warnings);
}

std::string to_json(const Comparison& result) { return to_text(describe(result)); }

}  // namespace expfam
