#pragma once

#include "expfam/glm.h"
#include "models/glm/maximise.h"

namespace expfam {

/// Adds the warnings that a reader of this fit needs.
void add_cautions(RowSource& rows, const Regression& regression, const ResponseSums& response,
                  const Maximum& maximum, const std::function<std::vector<std::string>()>& names,
                  FitSummary& summary);

}  // namespace expfam
