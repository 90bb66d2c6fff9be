#include "report/updates.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "distribution/state.h"
#include "models/update/knowledge.h"
#include "report/text.h"

namespace expfam {
namespace {

Json describe(const Credible& credible) {
  using expfam::describe;
  return {{"parameter", credible.name},         {"mean", describe(credible.mean)},
          {"sd", describe(credible.sd)},        {"median", describe(credible.median)},
          {"conf_low", describe(credible.low)}, {"conf_high", describe(credible.high)}};
}

Json describe_group(const GroupPosterior& group) {
  Json description{
      {"n", describe_count(group.n)},
      {"posterior", {{"family", group.family}, {"parameters", expfam::describe(group.parameters)}}},
      {"predictive", group.predictive ? expfam::describe(*group.predictive) : Json()},
      {"log_evidence", expfam::describe(group.log_evidence)}};
  for (const Credible& credible : group.intervals)
    description["intervals"].push_back(describe(credible));
  return description;
}

/// With enough digits to tell the interval's ends apart.
void append_credible(const Json& credible, const char* centre, std::vector<std::string>& row) {
  const double low = read_number(credible["conf_low"]);
  const double high = read_number(credible["conf_high"]);
  const double more = std::log10(std::max(std::abs(low), std::abs(high)) / (high - low));
  for (const char* key : {centre, "conf_low", "conf_high"})
    row.push_back(brief(credible[key], more > 1 ? 3 + int(std::min(more, 13.0)) : 4));
}

std::string groups_text(const Json& description, const std::vector<std::string>& ends) {
  const Json& groups = description["groups"];
  const bool ranked = !groups[0]["prob_best"].is_null();
  Rows rows{{"", "n", "", "mean", ends[0], ends[1]}};
  if (ranked) rows[0].insert(rows[0].end(), {"P(best)", "expected loss"});
  Rows lifts{{compose("against {}", printable(description.value("control", ""))), "difference",
              ends[0], ends[1], "P(better)", "lift", ends[0], ends[1]}};
  for (const Json& group : groups) {
    const std::string name = printable(group["group"].get<std::string>());
    for (const Json& credible : group["intervals"]) {
      const bool first = &credible == &group["intervals"][0];
      append_credible(
          credible, "mean",
          rows.emplace_back(std::vector<std::string>{
              first ? name : "", first ? group["n"].dump() : "", credible["parameter"]}));
      if (first && ranked)
        rows.back().insert(rows.back().end(), {compose("{:.4f}", read_number(group["prob_best"])),
                                               brief(group["expected_loss"], 3)});
    }
    if (group.value("difference", Json()).is_null()) continue;
    append_credible(group["difference"], "median", lifts.emplace_back(1, name));
    lifts.back().push_back(compose("{:.4f}", read_number(group["prob_better"])));
    for (const char* key : {"median", "conf_low", "conf_high"}) {
      if (!group["lift"].is_null()) {
        const double lift = read_number(group["lift"][key]);
        lifts.back().push_back(std::isnan(lift) ? "NA" : compose("{:+.1f}%", 100 * lift));
      }
    }
  }
  return draft_of(rows) + (lifts.size() > 1 ? "\n" + draft_of(lifts) : "");
}

}  // namespace

Json describe(const Update& update) {
  const Knowledge::State& state = update.knowledge.state();
  Json description{{"likelihood", state.likelihood},
                   {"prior", state.prior},
                   {"level", update.comparison.level},
                   {"n_dropped", update.n_dropped}};
  if (!state.levels.empty()) description["levels"] = state.levels;
  if (!state.grouped) description.update(describe_group(update.groups[0]));
  if (update.comparison.control_group) description["control"] = *update.comparison.control_group;
  double n = 0;
  double log_evidence = 0;
  for (const GroupPosterior& group :
       state.grouped ? std::span(update.groups) : std::span<const GroupPosterior>()) {
    Json one{{"group", group.group}};
    one.update(describe_group(group));
    one.update({{"prob_best", describe(group.prob_best)},
                {"expected_loss", describe(group.expected_loss)}});
    if (const std::optional<Lift>& lift = group.lift) {
      one.update({{"difference", describe(lift->difference)},
                  {"lift", lift->relative ? describe(*lift->relative) : Json()},
                  {"prob_better", describe(lift->prob_better)}});
    }
    description["groups"].push_back(std::move(one));
    n += group.n;
    log_evidence += group.log_evidence;
  }
  if (state.grouped)
    description.update({{"n", describe_count(n)},
                        {"log_evidence", describe(log_evidence)},
                        {"best", update.comparison.best}});
  description["warnings"] = describe(update.warnings);
  return description;
}

std::string update_text(const Json& description) {
  const double tail = 50 * (1 - read_number(description["level"]));
  const std::vector ends{compose("{:.6g}%", tail), compose("{:.6g}%", 100 - tail)};
  std::string text =
      compose("{}; log-evidence {}", rows_text(description), brief(description["log_evidence"], 6));
  if (description.contains("levels"))
    text += compose("; 0, 1, ... are {}",
                    list_of(description["levels"].get<std::vector<std::string>>()));
  if (description.contains("groups")) return text + "\n\n" + groups_text(description, ends);
  text += compose("\nposterior   {}\n", spec_text(description["posterior"]));
  if (!description["predictive"].is_null())
    text += compose("predictive  {}\n", spec_text(description["predictive"]));
  Rows rows{{"", "mean", ends[0], ends[1], "sd"}};
  for (const Json& credible : description["intervals"]) {
    append_credible(credible, "mean", rows.emplace_back(1, credible["parameter"]));
    rows.back().push_back(brief(credible["sd"], 3));
  }
  return text + "\n" + draft_of(rows);
}

std::string to_text(const Update& update) {
  return with_warnings(update_text(describe(update)), update.warnings);
}
std::string to_json(const Update& update) { return to_text(describe(update)); }
}  // namespace expfam
