#pragma once

// Maximum-entropy distributions and calibrated weights, as JSON and as text from that.

#include "base/json.h"
#include "expfam/maxent.h"

namespace expfam {

Json describe(const Maxent& result);
/// Without the weights, which may be millions.
Json describe(const Calibration& result);

std::string maxent_text(const Json& description);
std::string calibration_text(const Json& description);
std::string target_label(const Json& target);

}  // namespace expfam
