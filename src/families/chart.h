#pragma once

// A search over some of a family's parameters, in coordinates that have no bounds.

#include <functional>

#include "expfam/family.h"

namespace expfam {

/// Finite differences cost the square of this many evaluations for each step.
inline constexpr std::size_t kMostSearched = 120;

struct Loss {
  std::function<double(const Parameters&)> value;
  /// If given, the size of the terms that cancel in the value.
  std::function<double(const Parameters&)> cancelling = {};
};

/// How many numbers the parameters that are not held can vary by.
std::size_t degrees_of_freedom(const FamilyFacts& facts, const Values& values,
                               const std::vector<bool>& held);

/// Moves the parameters that are not held to a minimum of the loss, and returns the roots of the
/// inverse Hessian's diagonal there. That is empty if there is no minimum; `values` is then as far
/// as it came.
Values minimise_loss(const Family& family, Values& values, const std::vector<bool>& held,
                     const Loss& loss);

/// Those roots, for a loss that is 0 at `values` and keeps its relative accuracy near them.
Values inverse_curvature(const Family& family, Values values, const std::vector<bool>& held,
                         const Loss& loss);

/// -log-likelihood for each point, up to a constant, for points with this mean of the statistics.
Loss canonical_loss(const Family& family, Vector expectation);

}  // namespace expfam
