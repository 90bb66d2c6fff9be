#pragma once

// Covariances that do not rest on the family's variance: White (1980), MacKinnon and White (1985),
// for clusters Liang and Zeger (1986), and for surveys Binder (1983).

#include "expfam/glm.h"
#include "models/glm/maximise.h"

namespace expfam {

/// That which `summary.vcov` names. It may add warnings, and sets the shape's error and a survey's
/// degrees of freedom.
RootForm sandwich(RowSource& rows, const Maximum& maximum, FitSummary& summary);

}  // namespace expfam
