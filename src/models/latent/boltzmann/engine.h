#pragma once

#include "design/points.h"

namespace expfam {

/// Refuses a cell that is neither 0 nor 1, and text with more than two levels.
void check_binary(const PointFrame& frame, const Control& control);

}  // namespace expfam
