#pragma once

#include "base/constants.h"

namespace expfam {

/// Student's t, against which an estimate over its standard error is judged. With infinite degrees
/// of freedom it is the standard normal; with none, every answer is NaN.
class Reference {
 public:
  explicit Reference(double degrees_of_freedom = kInfinity) : df_(degrees_of_freedom) {}

  [[nodiscard]] double quantile(double level) const;
  /// P(|T| >= |statistic|).
  [[nodiscard]] double two_sided(double statistic) const;
  /// P(the sum of the squares of `count` such statistics >= `squares`): by F, or by chi-squared.
  [[nodiscard]] double joint(double squares, double count) const;

 private:
  double df_;
};

}  // namespace expfam
