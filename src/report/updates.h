#pragma once

// Posteriors, as JSON and as text from that.

#include "base/json.h"
#include "expfam/update.h"

namespace expfam {

Json describe(const Update& update);
std::string update_text(const Json& description);
}  // namespace expfam
