// The report on posteriors, also by group.

#include "report/updates.h"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/constants.h"
#include "base/text.h"
#include "linalg/vectors.h"
#include "models/update/knowledge.h"
#include "report/plots/bins.h"
#include "report/plots/reports.h"
#include "report/text.h"

namespace expfam {
namespace {

constexpr std::size_t kMostUnknowns = 8;
constexpr std::size_t kMostCurves = 8;

/// The likeliest to be best, or else the largest; in their own order.
Json leading_groups(const Json& groups, std::size_t most) {
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t k) {
    return read_number(
        groups[k][groups[k].value("prob_best", Json()).is_null() ? "n" : "prob_best"]);
  });
  order.resize(std::min(order.size(), most));
  std::ranges::sort(order);
  Json leaders = Json::array();
  for (const std::size_t k : order) leaders.push_back(groups[k]);
  return leaders;
}

void plot_unknown(const Json& groups, const Knowledge::State& state, std::size_t j, double level,
                  const std::string& choice, Report& report) {
  const double stretch = 3.6 / Distribution("normal(0, 1)").isf((1 - level) / 2);
  const auto window_of = [&](const Json& group) {
    const Json& credible = group["intervals"][j];
    const double median = read_number(credible["median"]);
    return Interval{std::lerp(median, read_number(credible["conf_low"]), stretch),
                    std::lerp(median, read_number(credible["conf_high"]), stretch)};
  };
  const auto curve = [&](const Groups& rows, const std::string& group, Interval window) {
    const Values belief = state.pair->posterior(rows.contains(group) ? rows.at(group) : Seen());
    Marks marks{.x = even_grid(window, 160), .series = group};
    marks.y = state.pair->densities(belief, j, marks.x);
    std::ranges::replace(marks.y, 0, kNaN);
    return marks;
  };
  const std::string name = groups[0]["intervals"][j]["parameter"];
  const Groups all = state.all();
  Chart chart({name}, {"density", Scale::kFromZero});
  Interval whole{kInfinity, -kInfinity};
  for (const Json& group : groups) {
    const Interval window = window_of(group);
    whole = {std::min(whole.lower, window.lower), std::max(whole.upper, window.upper)};
    Marks marks = curve(all, group.value("group", ""), window);
    chart.add(Mark::kLine, marks);
    marks.y2.resize(marks.x.size());
    chart.add(Mark::kBand, marks);
  }
  for (const Json& group : groups) {
    chart.add(Mark::kDashes,
              curve(state.earlier, state.earlier.empty() ? "" : group.value("group", ""), whole));
    if (state.earlier.empty()) break;
  }
  chart.finish(report, "posterior of " + name,
               "What is believed after the rows. The dashes are the prior." + choice);
}

void plot_groups(const Json& groups, double level, const std::string& choice, Report& report) {
  Axis names;
  Json credibles = Json::array();
  for (const Json& group : groups) {
    names.labels.push_back(group["group"]);
    credibles.push_back(group["intervals"][0]);
  }
  const Vector rows = places(groups.size());
  Chart({credibles[0]["parameter"]}, names)
      .add(Mark::kRule, {field_of(credibles, "conf_low"), rows, field_of(credibles, "conf_high")})
      .add(Mark::kDots, {field_of(credibles, "median"), rows})
      .finish(report, "intervals",
              compose("Each group's median and {:g}% interval.{}", 100 * level, choice));
  Chart({"probability", Scale::kFromZero}, names)
      .add(Mark::kRule, {Vector(rows.size()), rows, field_of(groups, "prob_best")})
      .add(Mark::kDots, {field_of(groups, "prob_best"), rows})
      .finish(report, "chance of being best",
              "That the group's mean beats all the others." + choice);
}

}  // namespace

Report update_report(const Json& description, const Knowledge& knowledge) {
  const Knowledge::State& state = knowledge.state();
  Report report = begin_report(compose("Updating a {} likelihood", state.likelihood),
                               update_text(description), description);
  report.lead = compose("The prior is {}{}.", printable(state.prior),
                        state.earlier.empty() ? "" : ", after the rows of earlier updates");
  const Json groups = description.value("groups", Json::array({description}));
  const double level = read_number(description["level"]);
  const auto choice = [&](std::size_t most) {
    return groups.size() > most ? compose(" Only the {} leading groups are shown.", most) : "";
  };
  const Json leaders = leading_groups(groups, kMostCurves);
  for (std::size_t j = 0; j < std::min(kMostUnknowns, groups[0]["intervals"].size()); ++j)
    plot_unknown(leaders, state, j, level, choice(kMostCurves), report);
  if (groups.size() > 1)
    plot_groups(leading_groups(groups, kMostLabels), level, choice(kMostLabels), report);
  return report;
}

Report report(const Update& update) { return update_report(describe(update), update.knowledge); }
}  // namespace expfam
