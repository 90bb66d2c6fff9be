#pragma once

#include <memory>

#include "models/glm/model.h"
#include "models/glm/rows.h"

namespace expfam {

/// Fits the rows of any source, and completes `state`, which already describes the columns.
Fit estimate(RowSource& rows, const Regression& regression, const ResponseSums& response,
             std::shared_ptr<Model::State> state, const Control& control);

}  // namespace expfam
