#pragma once

// What importance weights say of a normal approximation, and of the evidence.

#include <span>

#include "models/glm/bayes/whitened.h"

namespace expfam {

/// Replaces the largest weights by the quantiles of a generalised Pareto fitted to them, and
/// returns its shape k (Vehtari and others 2024). Above 0.7, the weights cannot be trusted.
double pareto_smooth(std::span<double> log_weights);

/// The errors are the largest over the parameters, in their standard deviations, to first order.
struct Discrepancy {
  double pareto_k = kInfinity;
  /// The standard deviation of the log-weights.
  double spread = kInfinity;
  double mean_error = kInfinity;
  double sd_error = kInfinity;
  double skew_error = kInfinity;
  /// The Monte Carlo error of each.
  double noise = kInfinity;
  /// The mean of z under the posterior.
  Vector shift = {};
};

/// From that many pairs of opposite draws.
Discrepancy check_normal(Team& team, const Gaussian& gaussian, std::size_t pairs,
                         std::uint64_t seed);

struct Evidence {
  double value;
  double error;
};

/// By bridge sampling (Meng and Wong 1996), between the chains' draws and that many of the normal.
Evidence bridge(Team& team, const Gaussian& gaussian, std::span<const Chain> chains,
                double effective, std::size_t count, std::uint64_t seed);

/// That many pairs of opposite draws from the standard normal. Each `use` has its own.
Vector opposite_draws(std::size_t pairs, std::size_t size, std::uint64_t seed, std::uint32_t use);

}  // namespace expfam
