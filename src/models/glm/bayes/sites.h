#pragma once

#include "models/glm/bayes/whitened.h"

namespace expfam {

enum class SiteRule : std::uint8_t { kVariational, kPropagation };

struct SiteFit : Gaussian {
  /// For variational inference, a lower bound on it.
  double log_evidence = 0;
  int iterations = 0;
};

/// Refuses a problem that has more to it than one linear predictor on all the reals.
void check_sites(const BayesProblem& problem, std::string_view method);

/// The normal approximation of full-covariance variational inference, or of expectation
/// propagation.
SiteFit fit_sites(LogPosterior& posterior, const Gaussian& start, SiteRule rule);

}  // namespace expfam
