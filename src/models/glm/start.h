#pragma once

// Where a fit begins.

#include <vector>

#include "models/glm/rows.h"

namespace expfam {

/// A valid linear predictor near that of the mean response.
double central_predictor(const Regression& regression, const ResponseSums& response);

/// Coefficients that are 0 but for the intercepts, which give about the mean response.
std::vector<double> flat_start(const SourceShape& shape, const Regression& regression,
                               const ResponseSums& response);

/// Without an intercept, and where 0 is far from the mean response, brings the linear predictors as
/// near to that as least squares can.
void start_level(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                 const Regression& regression, const ResponseSums& response,
                 std::vector<double>& point, const Control& control);

/// The time of a pass with the information, over that of one without.
double curvature_cost(const SourceShape& shape);

/// One in how many rows a first, rough fit should take; 1 if there should be none.
std::size_t subsample_interval(const SourceShape& shape, const Regression& regression);

/// Looks for coefficients of `request.basis` that give every row a valid mean, which an offset or
/// the lack of an intercept can make hard. `centre` is a valid linear predictor.
bool find_valid_start(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                      Interval valid, double centre, std::vector<double>& point,
                      const Control& control);

/// The least-squares fit to the responses' own linear predictors, which is R's start. Unlike a flat
/// one, it can lie on both sides of a link's pole.
void start_at_response(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                       std::vector<double>& point, const Control& control);

/// A start by gradients leaves only separated rows this far out.
constexpr double kAstray = 15;

/// Where X'WX and its factor cost hundreds of passes, as with two large factors, climbs all the
/// way without them. If it gets there, it moves `point` and is true.
bool start_by_gradients(RowSource& rows, const PassRequest& request, const Regression& regression,
                        std::vector<double>& point);

}  // namespace expfam
