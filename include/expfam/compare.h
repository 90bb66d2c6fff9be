#pragma once

#include <string>
#include <vector>

#include "expfam/glm.h"

namespace expfam {

/// Numbers that do not apply are NaN.
struct ComparedModel {
  std::string name;

  double parameters = kUndefined;
  double log_likelihood = kUndefined;
  double aic = kUndefined;
  double bic = kUndefined;
  /// The likelihood-ratio test against the model before it, if one is nested in the other.
  double statistic = kUndefined;
  double df = kUndefined;
  double p_value = kUndefined;

  double log_evidence = kUndefined;
  /// This and the difference below are against the best model.
  double log_bayes_factor = kUndefined;
  double elpd_loo = kUndefined;
  double elpd_difference = kUndefined;
  double difference_std_error = kUndefined;
};

struct Comparison {
  bool bayesian;
  std::vector<ComparedModel> models = {};
  std::vector<Warning> warnings = {};
};

/// The models must have been fitted to the same rows, and be all Bayesian or none.
Comparison compare(const std::vector<Model>& models, const std::vector<std::string>& names);

std::string to_text(const Comparison& result);
std::string to_json(const Comparison& result);

}  // namespace expfam
