#pragma once

#include "expfam/posterior.h"
#include "models/glm/bayes/log_posterior.h"

namespace expfam {

/// Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry
/// 2017), from draws of the parameters. A row with a frequency leaves out one of its repeats.
Loo leave_one_out(const BayesProblem& problem, std::span<const double> draws,
                  const Control& control);

/// The sum of the rows' values, each counted by its frequency, and the standard error of that sum.
std::pair<double, double> sum_with_error(std::span<const double> values,
                                         std::span<const double> frequency);

}  // namespace expfam
