#pragma once

// The search for further maxima of a likelihood that is not concave.

#include "models/glm/maximise.h"

namespace expfam {

/// Climbs again from far out on both sides of some coefficients, and leaves the highest in `best`.
void seek_higher_peaks(RowSource& rows, const Regression& regression, const ResponseSums& response,
                       MaximiseOptions options, const Control& control, Maximum& best);

}  // namespace expfam
