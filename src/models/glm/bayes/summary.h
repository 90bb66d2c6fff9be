#pragma once

// What is read from a posterior: intervals, predictions, and its description.

#include "design/frame.h"
#include "expfam/distribution.h"
#include "models/glm/model.h"

namespace expfam {

/// The central interval of some draws, which it reorders.
Interval central_interval(std::span<double> draws, double level);

/// For a combination of the parameters, whose mean and sd under an approximation are in `row`.
Coefficient posterior_row(const Posterior& posterior, const SparseVector& combination,
                          Coefficient row, double level);

/// Replaces a prediction at the posterior's mean by averages over its draws.
void average_over_draws(const Model::State& model, const Frame& frame,
                        const PredictOptions& options, Prediction& prediction);

/// For the mean, or each class: its weighted sum over the rows under each draw, and then on
/// average.
Matrix sum_under_draws(const Model::State& model, const Frame& frame,
                       std::span<const double> weights, const Control& control);

/// Adds to a fit's description, whose table has a row for each parameter.
void describe_posterior(const Posterior& posterior, Json& fit);
/// What a saved model needs besides.
Json save_posterior(const Posterior& posterior);
Posterior load_posterior(const Json& fit, const Json& saved);

/// As many as were asked for, by chain, draw and parameter. If the chains cannot share them evenly,
/// they count as one.
Array requested_draws(const Posterior& posterior);

/// The columns chain and draw, and one for each parameter.
std::vector<Column> draws_of(const Fit& fit);

}  // namespace expfam
