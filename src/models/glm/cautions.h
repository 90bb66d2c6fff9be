#pragma once

#include "expfam/glm.h"
#include "models/glm/maximise.h"

namespace expfam {

/// For the fit at that point, with that Pearson's statistic and residual degrees of freedom.
void warn_of_overdispersion(RowSource& rows, const Regression& regression,
                            const ResponseSums& response, PassRequest fit, double pearson,
                            double df, FitSummary& summary);

/// Adds the warnings that a reader of this fit needs.
void add_cautions(RowSource& rows, const Regression& regression, const ResponseSums& response,
                  const Maximum& maximum, const std::function<std::vector<std::string>()>& names,
                  FitSummary& summary);

}  // namespace expfam
