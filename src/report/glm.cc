#include "expfam/glm.h"

#include <nlohmann/json.hpp>

#include "models/glm/model.h"
#include "report/text.h"

namespace expfam {

std::string to_text(const Fit& fit, const TableOptions& options) {
  return with_warnings(fit_text(describe(fit, options)), fit.warnings);
}

std::string to_json(const Fit& fit, const TableOptions& options) {
  return to_text(describe(fit, options));
}

}  // namespace expfam
