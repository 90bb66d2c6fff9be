#pragma once

#include "expfam/glm.h"
#include "models/glm/maximise.h"

namespace expfam {

/// Sets the summary's intervals to the values of each coefficient at which the best fit is worse by
/// at most `reach` squared times the dispersion.
void profile_intervals(RowSource& rows, const Regression& regression, const ResponseSums& response,
                       const Maximum& maximum, double reach, const MaximiseOptions& naming,
                       FitSummary& summary, const Control& control);

}  // namespace expfam
