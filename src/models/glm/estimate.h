#pragma once

#include <memory>

#include "models/glm/model.h"
#include "models/glm/rows.h"

namespace expfam {

/// Fits the rows of any source, and completes `state`, which already describes the columns and the
/// kind of errors. Returns the rows' diagnostics, if the options ask for them.
Diagnostics estimate(RowSource& rows, const Regression& regression, const ResponseSums& response,
                     const FitOptions& options, Model::State& state);

}  // namespace expfam
