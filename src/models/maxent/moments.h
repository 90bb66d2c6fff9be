#pragma once

// Expressions in x, with their targets.

#include "design/syntax.h"
#include "expfam/maxent.h"
#include "models/maxent/balance.h"

namespace expfam {

class Moments {
 public:
  explicit Moments(const MaxentOptions& options);

  [[nodiscard]] std::size_t size() const { return expressions_.size(); }
  [[nodiscard]] double target(std::size_t k) const { return targets_[k]; }
  [[nodiscard]] std::string expression(std::size_t k) const { return expressions_[k].source(); }

  /// At each point, less the target. It is not finite where the expression has no value.
  [[nodiscard]] Vector excess(std::size_t k, std::span<const double> x) const;
  [[nodiscard]] Vector base(std::span<const double> x) const;
  /// The numbers in the expressions, with both signs: where those may have a kink or a valley.
  [[nodiscard]] Vector literals() const;

  /// The solution on these points, with the multipliers and the directions for `excess` itself,
  /// after that of the constant.
  [[nodiscard]] Balance solve(std::span<const double> x, std::span<const double> masses) const;

  /// From the multipliers, and the logarithm of the partition for `excess`.
  [[nodiscard]] Maxent conclude(const Balance& solution, double log_partition) const;

 private:
  const MaxentOptions& options_;
  std::vector<Syntax> expressions_;
  Vector targets_;
};

Maxent maxent_on_interval(const Moments& moments, Interval interval);

}  // namespace expfam
