#pragma once

// The supremum of a likelihood, wherever it lies: at a point, on the edge of the valid means, or at
// infinity.

#include <algorithm>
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
  /// Whether a lower maximum was found too.
  bool rivalled = false;

  /// The columns that depend on earlier ones (empty if none does), and those dependencies.
  std::vector<char> aliased;
  std::vector<SparseVector> dependencies;

  Separation separation;
  SetAside set_aside;
  std::size_t separated_rows = 0;
  /// Under separation, for each coefficient: 0 if it is finite, else its limit or NaN.
  std::vector<double> limits;

  /// What Firth's method adds to the deviance.
  double penalty = 0;
  double shape = 0;
  /// NaN unless the shape is an estimate inside its range.
  double shape_error = kNaN;
  /// If the rows have a score for that estimate: what it adds to the axes of `covariance`, for the
  /// coefficients and then for its own logarithm.
  std::vector<double> shape_axis = {};

  /// Whether a nearby problem can start from it.
  [[nodiscard]] bool regular() const { return limits.empty() && !on_boundary; }
  [[nodiscard]] double rank() const {
    return double(coefficients.size()) - double(std::ranges::count(aliased, 1));
  }
  /// For sums at this point.
  [[nodiscard]] PassRequest request() const {
    return {.parameters = coefficients, .shape = shape, .set_aside = set_aside};
  }
};

struct MaximiseOptions {
  /// The intercept to start from; by default it comes from the mean response.
  std::optional<double> intercept;
  /// If given, all the coefficients to start from; and the shape, if that is to be estimated.
  std::vector<double> start = {};
  std::optional<double> shape = {};
  /// If not empty, flags the coefficients that keep their value in `start`. They count as aliased.
  std::vector<char> held = {};
  /// Names a column in the message of a `NoAnswerError`.
  std::function<std::string(std::size_t)> column_name;
};

/// The regression must hold its shape.
Maximum maximise(RowSource& rows, const Regression& regression, const ResponseSums& response,
                 const MaximiseOptions& options, const Control& control);

}  // namespace expfam
