#pragma once

#include "models/glm/training.h"

namespace expfam {

/// As `estimate`.
void estimate_posterior(const DesignMatrix& design, const Training& training,
                        const FitOptions& options, Model::State& state);

}  // namespace expfam
