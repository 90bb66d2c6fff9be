#pragma once

#include <vector>

#include "models/glm/rows.h"

namespace expfam {

/// Looks for coefficients of `request.basis` that give every row a valid mean, which an offset or
/// the lack of an intercept can make hard. `centre` is a valid linear predictor.
bool find_valid_start(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                      Interval valid, double centre, std::vector<double>& point,
                      const Control& control);

/// The least-squares fit to the responses' own linear predictors, which is R's start. Unlike a flat
/// one, it can lie on both sides of a link's pole.
void start_at_response(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                       std::vector<double>& point, const Control& control);

}  // namespace expfam
