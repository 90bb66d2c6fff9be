#pragma once

// The elastic net of Friedman, Hastie and Tibshirani (2010): one penalty, a path, or the choice of
// cross-validation.

#include "expfam/glm.h"
#include "models/glm/maximise.h"
#include "models/glm/observations.h"

namespace expfam {

/// For `Observations::folds`, if the options ask for cross-validation. Clusters stay together, and
/// otherwise each class is dealt out evenly.
Numbers deal_folds(const Observations& observations, const Regression& regression,
                   const FitOptions& options);

/// Sets the summary's penalty and path, and may add warnings. The result has no covariance.
Maximum maximise_net(RowSource& rows, const Regression& regression, const ResponseSums& response,
                     const FitOptions& options, const MaximiseOptions& naming, FitSummary& summary);

}  // namespace expfam
