#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/glm/rows.h"

namespace expfam {

/// A log-density, its derivative, and minus its second derivative.
struct Bend {
  double value;
  double slope;
  double curvature;
  /// Never negative.
  double stand_in;
};

struct Prior {
  enum class Kind : std::uint8_t { kFlat, kNormal, kStudentT, kLaplace, kGamma, kLogNormal };

  /// As it is typed. One for a `positive` parameter is held to values above 0.
  static Prior parse(const std::string& text, bool positive);
  static Prior normal(double mean, double sd);

  /// `softness` rounds a kink, over that share of the scale.
  [[nodiscard]] Bend at(double x, double softness = 0) const;

  Kind kind = Kind::kFlat;
  double centre = 0;
  double scale = 1;
  /// Degrees of freedom, or a gamma's shape.
  double shape = 1;
  double constant = 0;
  /// If so, samplers and approximations work on its logarithm.
  bool positive = false;
  std::string text = "flat";
  /// What it is a prior for, as a combination of the parameters.
  SparseVector direction = {};
};

/// The parameter that follows the coefficients.
struct Extra {
  /// Empty if there is none.
  std::string name;
  /// The power of it that is 1 / dispersion; 0 if it is the family's shape.
  double power = 0;
  double start = 1;
};

struct PriorInputs {
  const Regression& regression;
  const ResponseSums& response;
  RowSource& rows;
  const Spread& spread;
  /// The mean deviance of the rows about their common mean.
  double dispersion;
  std::span<const std::string> classes;
  const Control& control;
};

Extra extra_of(const Regression& regression, double dispersion);

/// One for each parameter: those that are stated, as in "x=normal(0, 1)", and else the defaults.
std::vector<Prior> choose_priors(std::span<const std::string> stated,
                                 const std::vector<std::string>& names, const Extra& extra,
                                 const PriorInputs& inputs);

}  // namespace expfam
