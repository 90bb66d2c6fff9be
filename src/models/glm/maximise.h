#pragma once

// The supremum of a likelihood, wherever it lies: at a point, on the edge of the valid means, or at
// infinity.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/glm/recession.h"
#include "models/glm/rows.h"

namespace expfam {

struct Maximum {
  /// Finite; under separation they give the linear predictor of the rows that are not separated.
  std::vector<double> coefficients;
  /// The inverse of the expected information.
  RootForm covariance;
  double deviance = 0;
  double pearson = 0;
  int iterations = 0;
  bool on_boundary = false;

  /// The columns that depend on earlier ones (empty if none does), and those dependencies.
  std::vector<char> aliased;
  std::vector<SparseVector> dependencies;

  Separation separation;
  SetAside set_aside;
  std::size_t separated_rows = 0;
  /// Under separation, for each coefficient: 0 if it is finite, else its limit or NaN.
  std::vector<double> limits;
};

struct MaximiseOptions {
  /// The intercept to start from; by default it comes from the mean response.
  std::optional<double> intercept;
  /// Names a column in the message of a `NoAnswerError`.
  std::function<std::string(std::size_t)> column_name;
};

Maximum maximise(RowSource& rows, const Regression& regression, const ResponseSums& response,
                 const MaximiseOptions& options, const Control& control);

}  // namespace expfam
