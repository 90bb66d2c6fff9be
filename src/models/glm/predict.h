#pragma once

#include "design/frame.h"
#include "expfam/score.h"
#include "models/glm/model.h"

namespace expfam {

/// For all of the data's rows, also those that the frame left out.
Prediction predict_frame(const Model::State& model, const Frame& frame,
                         const PredictOptions& options);

/// The rows that the options choose, with the fit's weights unless they name others.
ScoringFrame choose_rows(const Model::State& model, const Data& data, const RowOptions& options,
                         const std::string& by, bool needs_response);

}  // namespace expfam
