#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "expfam/glm.h"

namespace expfam {

enum class AnovaKind : std::uint8_t {
  kSequential,  ///< each term after those before it
  kDrop,        ///< each term after all the others, but for interactions that contain it
};

struct AnovaTerm {
  std::string term;
  /// What the term takes from the residual degrees of freedom and deviance, and what is then left.
  double df;
  double deviance;
  double df_residual;
  double residual_deviance;
  /// F or chi-squared. NaN for a term that has no column of its own.
  double statistic;
  double p_value;
};

struct Anova {
  /// Of the whole model, which gives the dispersion.
  FitSummary fit;
  AnovaKind kind;
  bool f_tests;
  std::vector<AnovaTerm> terms = {};
};

/// Every model is fitted to the rows that the whole one uses.
Anova anova(const std::string& formula, const Data& data, const FitOptions& options = {},
            AnovaKind kind = AnovaKind::kSequential);

std::string to_text(const Anova& result);
std::string to_json(const Anova& result);

}  // namespace expfam
