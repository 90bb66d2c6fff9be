#pragma once

// Covariances that do not rest on the family's variance: White (1980), MacKinnon and White (1985),
// and for clusters Liang and Zeger (1986).

#include "expfam/glm.h"
#include "models/glm/maximise.h"

namespace expfam {

/// "model", "hc0" to "hc3"; with clusters "hc0" by default, or "hc1".
std::string choose_vcov(const FitOptions& options, bool clustered);

/// That which `summary.vcov` names. It may add warnings.
RootForm sandwich(RowSource& rows, const Maximum& maximum, FitSummary& summary);

}  // namespace expfam
