#include "expfam/glm.h"

#include <nlohmann/json.hpp>

#include "models/glm/model.h"
#include "report/text.h"

namespace expfam {

std::string to_text(const Fit& fit) {
  std::string text = fit_text(describe(fit));
  for (const Warning& warning : fit.warnings) text += "Warning: " + warning.message + "\n";
  return text;
}

std::string to_json(const Fit& fit) { return to_text(describe(fit)); }

}  // namespace expfam
