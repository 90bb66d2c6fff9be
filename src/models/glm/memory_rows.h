#pragma once

#include <memory>

#include "design/matrix.h"
#include "models/glm/observations.h"
#include "models/glm/rows.h"

namespace expfam {

/// Rows held in memory. All the arguments must outlive the source.
std::unique_ptr<RowSource> memory_rows(const DesignMatrix& design, const Observations& observations,
                                       const Likelihood& likelihood, const Control& control);

}  // namespace expfam
