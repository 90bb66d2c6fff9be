// The report on calibrated weights.

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/maxent.h"
#include "report/plots/bins.h"
#include "report/plots/reports.h"
#include "report/text.h"

namespace expfam {

Report calibration_report(const Json& description, const Vector& weights) {
  Report report = begin_report("Calibrated weights", calibration_text(description), description);
  report.lead = compose(
      "Once they meet the targets, the {} rows are as precise as about {:.0f} of equal weight.",
      description["n"].dump(), read_number(description["effective_n"]));
  Vector some = every_few(weights, 200'000);
  std::erase_if(some, [](double weight) { return std::isnan(weight); });
  const Bins bins(some);
  Chart(bins.axis({"weight"}), bins.height())
      .add(Mark::kBars, bins.bars(some))
      .finish(report, "weights",
              "A long tail means that a few rows count for much." + bins.omission());
  const auto miss = [](const Json& target, const char* key) {
    const double wanted = read_number(target["target"]);
    const double unit = std::abs(wanted != 0 ? wanted : read_number(target["before"]));
    return unit > 0 ? 100 * (read_number(target[key]) - wanted) / unit : 0;
  };
  std::vector<Json> targets(description["targets"].begin(), description["targets"].end());
  const bool many = targets.size() > kMostLabels;
  if (many) {
    std::ranges::stable_sort(targets, std::greater(),
                             [&](const Json& one) { return std::abs(miss(one, "before")); });
    targets.resize(kMostLabels);
  }
  Axis names;
  Marks before{.y = places(targets.size()), .series = "before"};
  Marks after{.y = before.y, .series = "after"};
  for (const Json& target : targets) {
    names.labels.push_back(target_label(target));
    before.x.push_back(miss(target, "before"));
    after.x.push_back(std::round(1e4 * miss(target, "achieved")) / 1e4);
  }
  Chart({"distance from the target, in %"}, names)
      .add(Mark::kGuide, {.x = {0}})
      .add(Mark::kDots, before)
      .add(Mark::kDots, after)
      .finish(report, "targets",
              compose("With the base weights, and with the new ones. A target of 0 is measured "
                      "against where it began.{}",
                      many ? " Only those that were farthest are shown." : ""));
  return report;
}

Report report(const Calibration& calibration) {
  return calibration_report(describe(calibration), calibration.weights);
}

}  // namespace expfam
