#pragma once

#include "models/maxent/columns.h"

namespace expfam {

/// Sets `base` to 0 in every row that all weights which meet the targets leave at 0, and adds the
/// directions that show it. False if no weights meet them.
bool restrict_to_face(const ConstraintColumns& columns, std::span<double> base,
                      std::vector<Vector>& directions);

}  // namespace expfam
