#include "expfam/glm.h"

#include <nlohmann/json.hpp>

#include "models/glm/model.h"
#include "report/text.h"

namespace expfam {

std::string to_text(const Fit& fit) { return with_warnings(fit_text(describe(fit)), fit.warnings); }

std::string to_json(const Fit& fit) { return to_text(describe(fit)); }

}  // namespace expfam
