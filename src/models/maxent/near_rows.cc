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
constexpr std::size_t kMostJoining = 128;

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

/// For each column, the weighted sum of its absolute values.
Vector pull_of(const ConstraintColumns& columns, const Vector& weights) {
  Vector sums(columns.size());
  const auto weigh = [&](std::size_t first, std::span<double> block, double* out, double*) {
    std::copy_n(&weights[first], block.size(), out);
    return 0.0;
  };
  columns.sweep(Vector(columns.size()), weigh, sums, nullptr, true);
  return sums;
}

/// The far rows that a solution favours most join the others, twice as many each time.
std::optional<Balance> grow(const Problem& problem, const ConstraintColumns& columns,
                            std::vector<std::size_t> near, std::vector<std::size_t> far) {
  for (std::size_t more = 1; more <= kMostJoining && !far.empty(); more *= 2) {
    std::optional<Balance> solution = solve_on(problem, near, columns.control());
    if (!solution) break;
    Buffer<double> logs = columns.times(solution->multipliers);
    Vector weights(logs.size());
    for (const std::size_t i : far) weights[i] = std::exp(logs[i] += std::log(problem.base[i]));
    const Vector pull = pull_of(columns, weights);
    for (std::size_t k = 0; k < near.size(); ++k) weights[near[k]] = solution->weights[k];
    if (std::ranges::equal(pull, pull_of(columns, weights), [](double part, double whole) {
          return std::isfinite(whole) && part <= kEpsilon * whole;
        })) {
      solution->weights = std::move(weights);
      return solution;
    }
    const auto rest = far.begin() + std::ptrdiff_t(std::min(more, far.size()));
    std::ranges::partial_sort(far, rest, std::greater(),
                              [&](std::size_t i) { return std::fmin(logs[i], kInfinity); });
    near.insert(near.end(), far.begin(), rest);
    std::ranges::sort(near);
    far.erase(far.begin(), rest);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Balance> balance_near_rows(const Problem& problem, const Control& control) {
  const ConstraintColumns columns(problem.constraints, problem.base.size(), control);
  const Vector sizes = columns.row_sizes();
  const double largest = std::ranges::max(sizes);
  for (double reach = kWider; reach * kWider < largest; reach *= kWider) {
    std::vector<std::size_t> near;
    std::vector<std::size_t> far;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (problem.base[i] > 0) (sizes[i] <= reach ? near : far).push_back(i);
    }
    if (near.size() < columns.size()) continue;
    if (auto solution = grow(problem, columns, std::move(near), std::move(far))) return solution;
  }
  return std::nullopt;
}

}  // namespace expfam
