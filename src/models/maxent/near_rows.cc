#include "models/maxent/near_rows.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "expfam/error.h"
#include "models/maxent/columns.h"

namespace expfam {
namespace {

/// Each attempt takes in rows with entries up to this many times larger.
constexpr double kWider = 1e3;

std::optional<Balance> solve_on(const Problem& problem, std::span<const std::size_t> rows,
                                const Control& control) try {
  Problem part{{}, problem.constraints, {}};
  for (const std::size_t i : rows) part.base.push_back(problem.base[i]);
  for (Constraint& constraint : std::span(part.constraints).subspan(1))
    constraint.values = constraint.values.take(rows);
  Balance solution = balance(part, control);
  // Otherwise the targets may be on a boundary of all the rows.
  if (solution.directions.empty() && !solution.redundant) return solution;
  return std::nullopt;
} catch (const NoAnswerError&) {
  return std::nullopt;
}

}  // namespace

std::optional<Balance> balance_near_rows(const Problem& problem, const Control& control) {
  const ConstraintColumns columns(problem.constraints, problem.base.size(), control);
  const Vector sizes = columns.row_sizes();
  const double largest = std::ranges::max(sizes);
  for (double reach = kWider; reach * kWider < largest; reach *= kWider) {
    std::vector<std::size_t> near;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (problem.base[i] > 0 && sizes[i] <= reach) near.push_back(i);
    }
    std::optional<Balance> solution =
        near.size() < columns.size() ? std::nullopt : solve_on(problem, near, control);
    if (!solution) continue;
    const Buffer<double> logs = columns.times(solution->multipliers);
    Vector weights(sizes.size());
    double pull = 0;  // of the far rows, on any target
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] <= reach) continue;
      weights[i] = std::exp(std::log(problem.base[i]) + logs[i]);
      pull += weights[i] * sizes[i];
    }
    if (!(pull < kEpsilon)) continue;
    for (std::size_t k = 0; k < near.size(); ++k) weights[near[k]] = solution->weights[k];
    solution->weights = std::move(weights);
    return solution;
  }
  return std::nullopt;
}

}  // namespace expfam
