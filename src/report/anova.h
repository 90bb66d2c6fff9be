#pragma once

#include "base/json.h"
#include "expfam/anova.h"

namespace expfam {

Json describe(const Anova& result);
std::string anova_text(const Json& result);

}  // namespace expfam
