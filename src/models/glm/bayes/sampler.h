#pragma once

#include "models/glm/bayes/convergence.h"
#include "models/glm/bayes/importance.h"
#include "models/glm/bayes/whitened.h"

namespace expfam {

/// Fewer could not show whether the chains agree, and would give rough intervals.
inline constexpr std::size_t kLeastDraws = 2000;

struct SampleRequest {
  /// Of all chains together.
  std::size_t draws;
  /// For every parameter, in the bulk and in the tails.
  double least_effective;
  std::uint64_t seed;
  /// The parameters', for a refusal.
  const std::vector<std::string>& names;
  /// If not empty, half of the chains start at this z, so that a failure to cross shows.
  Vector rival;
};

struct Draws {
  std::size_t chains;
  /// The parameters, by chain and draw. There may be more than were asked for.
  Vector values;
  std::vector<Mixing> mixing;
  std::size_t divergences;
  std::size_t gradients;
  Evidence evidence;
};

/// Starts from a normal approximation. `NoAnswerError` if no run passes the checks.
Draws sample_posterior(const BayesProblem& problem, Team& team, Gaussian gaussian,
                       const SampleRequest& request, const Control& control);

}  // namespace expfam
