#pragma once

#include "design/frame.h"
#include "expfam/glm.h"
#include "models/glm/observations.h"

namespace expfam {

/// Also refuses options that do not go together.
Regression regression_of(const FitOptions& options);

FrameOptions frame_options(const FitOptions& options);

/// Sets `event`, if the response has levels.
Observations observations_of(const TrainingFrame& frame, const Regression& regression,
                             const FitOptions& options, std::string& event);

/// Gives the rows the codes of these labels. `NoAnswerError` if one is missing.
void set_clusters(Column labels, Observations& observations);

/// Refuses a response that the family cannot have, or whose powers would overflow.
void check_response(const Regression& regression, const Observations& observations,
                    const ResponseSums& response, const KeptRows& rows, std::string_view label);

}  // namespace expfam
