#pragma once

// Sums that need each row's leverage, or its score in the coordinates where the information is 1.

#include "design/layout.h"
#include "models/glm/observations.h"

namespace expfam {

InfluenceSums sum_influence(Layout& layout, const Observations& rows, const Likelihood& likelihood,
                            const InfluenceRequest& request, const Control& control);

/// Vectors whose outer products sum to the covariance. Refuses more than the limit, naming
/// `purpose`.
std::vector<Vector> axes_of(const RootForm& covariance, std::string_view purpose);

}  // namespace expfam
