#pragma once

// Firth (1993), "Bias reduction of maximum likelihood estimates". With a canonical link it is the
// maximum of the likelihood times Jeffreys' prior, which is finite also under separation.

#include "models/glm/maximise.h"

namespace expfam {

Maximum maximise_firth(RowSource& rows, const Regression& regression, const ResponseSums& response,
                       const Control& control);

}  // namespace expfam
