// The report on a simulation.

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "report/distributions.h"
#include "report/plots/chart.h"
#include "report/plots/reports.h"
#include "report/text.h"

namespace expfam {

Report simulation_report(const Json& description) {
  constexpr std::size_t kMostParameters = 8;
  const std::string draft = simulation_text(description);
  Report report = begin_report("Estimating " + spec_text(description),
                               draft.substr(draft.find('\n')), description);
  std::vector<std::pair<std::string, Json>> parameters;
  for (const Json& row : description["results"]) {
    const auto found = std::ranges::find(parameters, row["parameter"].get<std::string>(),
                                         &std::pair<std::string, Json>::first);
    if (found != parameters.end()) {
      found->second.push_back(row);
    } else if (parameters.size() < kMostParameters) {
      parameters.emplace_back(row["parameter"], Json::array({row}));
    }
  }
  const Axis sizes{"sample size", Scale::kLog};
  Chart risk(sizes, {"mean squared error", Scale::kLog});
  Chart bias(sizes, {"bias"});
  Chart coverage(sizes, {"coverage"});
  for (const auto& [name, rows] : parameters) {
    const auto marks = [&](const char* key) {
      return Marks{.x = field_of(rows, "n"), .y = field_of(rows, key), .series = name};
    };
    risk.add(Mark::kDashes, marks("cramer_rao"));
    for (const Mark mark : {Mark::kLine, Mark::kDots}) {
      risk.add(mark, marks("risk"));
      bias.add(mark, marks("bias"));
      coverage.add(mark, marks("coverage"));
    }
  }
  risk.finish(report, "risk",
              "The dashes are the Cramer-Rao bound, the least that an unbiased estimate can have.");
  bias.add(Mark::kGuide, {.y = {0}}).finish(report, "bias", "The mean estimate less the truth.");
  coverage.add(Mark::kGuide, {.y = {read_number(description["level"])}})
      .finish(report, "coverage",
              "How often the Wald interval holds the truth. The dotted line is its level.");
  return report;
}

Report report(const Simulation& simulation) { return simulation_report(describe(simulation)); }

}  // namespace expfam
