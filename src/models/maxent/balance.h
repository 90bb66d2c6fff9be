#pragma once

// Weights w = d exp(a . multipliers) whose sums of each column of a meet targets: those closest in
// KL to d. They come from the minimum of the convex dual.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "expfam/control.h"
#include "expfam/deviance.h"
#include "expfam/numbers.h"
#include "expfam/parameters.h"

namespace expfam {

/// A factor's indicators, or one column of numbers.
struct Constraint {
  /// Empty for the constant, which fixes the sum of the weights.
  std::string name;
  /// Codes; or numbers, which should be about 1 in size and 0 at their target. Empty for the
  /// constant.
  Numbers values;
  bool factor = false;
  /// The weighted sum of each column. NaN leaves a level free.
  Vector targets;
};

struct Problem {
  /// None is negative. Rows that are 0 take no part.
  Buffer<double> base;
  std::vector<Constraint> constraints;
  /// On w/d.
  std::optional<Interval> bounds;
};

struct Balance {
  Vector weights;
  /// For each column of each constraint in turn.
  Vector multipliers;
  /// If the targets are on a boundary: directions of the multipliers, each of which runs to
  /// infinity and takes the rows to 0 that have a negative product with it.
  std::vector<Vector> directions;
  /// The constraints that those directions involve.
  std::vector<std::string> bounding;
  /// Whether some column followed from the others.
  bool redundant = false;
};

/// Divides numbers that must average 0 by a bound on their average size, and returns it. Those of
/// rows with no base become 0.
double standardise(std::span<double> excess, std::span<const double> base);

/// Takes a difference that is only rounding for 0.
inline double excess_over(double value, double target) {
  return std::abs(value - target) <= 0x1p-51 * std::abs(target) ? 0 : value - target;
}

/// `NoAnswerError` names a smallest set of constraints that cannot hold together.
Balance balance(const Problem& problem, const Control& control);

}  // namespace expfam
