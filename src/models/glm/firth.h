#pragma once

// Firth (1993), "Bias reduction of maximum likelihood estimates". With a canonical link it is the
// maximum of the likelihood times Jeffreys' prior, which is finite also under separation.

#include "models/glm/maximise.h"

namespace expfam {

/// The coefficient `held` keeps its value in `start`.
Maximum maximise_firth(RowSource& rows, const Regression& regression, const ResponseSums& response,
                       const Control& control, const std::vector<double>& start = {},
                       std::optional<std::size_t> held = {});

}  // namespace expfam
