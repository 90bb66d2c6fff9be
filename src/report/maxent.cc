#include "report/maxent.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/text.h"

namespace expfam {

Json describe(const Maxent& result) {
  Json description = Json::object();
  if (!result.support.empty())
    description = {{"support", result.support}, {"probabilities", result.probabilities}};
  description.update({{"moments", result.moments},
                      {"natural", describe(std::span<const double>(result.natural))},
                      {"log_partition", describe(result.log_partition)},
                      {"entropy", describe(result.entropy)},
                      {"warnings", describe(result.warnings)}});
  return description;
}

Json describe(const Calibration& result) {
  Json description{{"n", result.n},
                   {"n_dropped", result.n_dropped},
                   {"effective_n", result.effective_n},
                   {"design_effect", result.design_effect},
                   {"ratios", {result.ratios.lower, result.ratios.upper}}};
  for (const auto& [target, kind, before, achieved] : result.targets) {
    description["targets"].push_back({{"variable", target.variable},
                                      {"level", target.level ? Json(*target.level) : Json()},
                                      {"kind", kind},
                                      {"target", target.value},
                                      {"before", describe(before)},
                                      {"achieved", describe(achieved)}});
  }
  description["warnings"] = describe(result.warnings);
  return description;
}

std::string maxent_text(const Json& description) {
  Rows points{{"x", "probability"}};
  for (std::size_t i = 0; description.contains("support") && i < description["support"].size();
       ++i) {
    points.push_back({numbers_text(description["support"][i], 15),
                      numbers_text(description["probabilities"][i], 7)});
  }
  Rows moments{{"moment", "natural"}};
  for (std::size_t k = 0; k < description["moments"].size(); ++k) {
    moments.push_back({printable(description["moments"][k].get<std::string>()),
                       numbers_text(description["natural"][k], 7)});
  }
  return compose(
      "{}{}log-partition {}; entropy {}\n", points.size() > 1 ? draft_of(points) + "\n" : "",
      moments.size() > 1 ? draft_of(moments) + "\n" : "",
      numbers_text(description["log_partition"], 7), numbers_text(description["entropy"], 7));
}

std::string target_label(const Json& target) {
  return printable(
      target["variable"].get<std::string>() +
      (target["level"].is_null() ? "" : compose("[{}]", target["level"].get<std::string>())));
}

std::string calibration_text(const Json& description) {
  Rows rows{{"", "", "before", "target", "achieved"}};
  for (const Json& target : description["targets"]) {
    rows.push_back({target_label(target), target["kind"], numbers_text(target["before"], 7),
                    numbers_text(target["target"], 7), numbers_text(target["achieved"], 7)});
  }
  return compose(
      "{}; effective n {}; design effect {}\nThe weights are {} to {} times the base weights\n\n{}",
      rows_text(description), brief(description["effective_n"], 4),
      brief(description["design_effect"], 4), brief(description["ratios"][0], 4),
      brief(description["ratios"][1], 4), draft_of(rows));
}

std::string to_text(const Maxent& result) {
  return with_warnings(maxent_text(describe(result)), result.warnings);
}
std::string to_json(const Maxent& result) { return to_text(describe(result)); }
std::string to_text(const Calibration& result) {
  return with_warnings(calibration_text(describe(result)), result.warnings);
}

std::string to_json(const Calibration& result) {
  Json description = describe(result);
  description["weights"] = describe(std::span<const double>(result.weights));
  return to_text(description);
}

}  // namespace expfam
