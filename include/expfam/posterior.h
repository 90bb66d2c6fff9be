#pragma once

// What a Bayesian method adds to a fit.

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace expfam {

inline constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

/// Leave-one-out cross-validation.
struct Loo {
  /// The sum over rows of the log predictive density, each row being left out in turn.
  double elpd = 0;
  double std_error = 0;
  /// The effective number.
  double parameters = 0;
  /// The rows whose Pareto k is above 0.7.
  std::size_t unreliable = 0;
  /// For each row used.
  std::vector<double> pointwise;
  std::vector<double> frequency;
};

/// Each list has an entry for each parameter: the coefficients, and then any extra one.
struct Posterior {
  /// Such as "(sigma)"; empty if there is none.
  std::string extra;
  std::vector<std::string> priors;
  /// Flags those that are above 0. A normal approximation is to their logarithms.
  std::vector<char> positive;
  /// For "map", the mode and NaN.
  std::vector<double> mean;
  std::vector<double> sd;
  /// By chain, draw and parameter. Those of an approximation are one chain; "map" has none.
  std::vector<double> draws;
  std::size_t chains = 0;
  /// How many were asked for. There are at least 2000, on which all results rest.
  std::size_t requested = 0;

  /// Only for "nuts".
  std::vector<double> rhat;
  std::vector<double> ess_bulk;
  std::vector<double> ess_tail;
  std::size_t divergences = 0;
  std::size_t gradients = 0;

  /// NaN with a flat prior. The error is that of Monte Carlo, and "vi" has only a lower bound.
  double log_evidence = kUndefined;
  double log_evidence_error = kUndefined;
  double elbo = kUndefined;
  /// Of an approximation's importance weights.
  double pareto_k = kUndefined;
  std::optional<Loo> loo;

  [[nodiscard]] bool sampled() const { return !rhat.empty(); }
};

}  // namespace expfam
