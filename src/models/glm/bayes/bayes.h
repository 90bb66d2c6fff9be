#pragma once

#include "models/glm/training.h"

namespace expfam {

inline const std::vector<std::string> kBayesianMethods{"map", "laplace", "vi",
                                                       "ep",  "nuts",    "bayes"};

bool gives_draws(const std::string& method);

/// Whether the options ask for a posterior. Refuses those that make no sense.
bool is_bayesian(const FitOptions& options);

/// As `estimate`.
void estimate_posterior(const DesignMatrix& design, const Training& training,
                        const FitOptions& options, Model::State& state);

}  // namespace expfam
