// Saved states, merging, and what a state comes to.

#include "models/update/knowledge.h"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/constants.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "distribution/state.h"
#include "models/update/compare.h"
#include "table/spelling.h"

namespace expfam {
namespace {

constexpr int kFormatVersion = 1;

Seen read_seen(const Json& saved, const Sampling& likelihood) {
  Seen seen{{read_numbers(saved.at("mean")), read_numbers(saved.at("gap")), saved.at("n"),
             read_numbers(saved.at("residual"))},
            saved.at("size"),
            saved.at("log_mass")};
  const Law law{likelihood.family(), likelihood.reference};
  Vector point(law.width());
  law.draw({}, point);
  const Summary like = law.family.summarise(law.parameters, {point.data(), 1, point.size()});
  const Summary& got = seen.summary;
  const auto fits = [](const Vector& a, const Vector& b) {
    return a.size() == b.size() &&
           std::ranges::all_of(a, [](double x) { return std::isfinite(x); });
  };
  if (!(got.weight > 0 && seen.size >= 0 && fits(got.mean, like.mean) && fits(got.gap, like.gap) &&
        fits(got.residual, like.mean))) {
    refuse("its statistics do not fit its likelihood");
  }
  return seen;
}

Json describe_groups(const Groups& groups) {
  Json list = Json::array();
  for (const auto& [name, seen] : groups) {
    const Summary& summary = seen.summary;
    list.push_back({{"group", name},
                    {"n", summary.weight},
                    {"mean", summary.mean},
                    {"residual", summary.residual},
                    {"gap", summary.gap},
                    {"size", seen.size},
                    {"log_mass", seen.log_mass}});
  }
  return list;
}

bool overlap(const std::set<std::string>& a, const std::set<std::string>& b) {
  return std::ranges::any_of(a, [&](const std::string& name) { return b.contains(name); });
}

/// By value if all are numbers, else by their bytes.
std::vector<std::string> sorted_groups(const Groups& groups) {
  std::vector<std::string> names;
  for (const auto& [name, seen] : groups) names.push_back(name);
  const auto value = [](const std::string& name) { return parse_number(name, '.').value_or(kNaN); };
  if (std::ranges::none_of(names, [&](const std::string& name) { return std::isnan(value(name)); }))
    std::ranges::stable_sort(names, {}, value);
  return names;
}

}  // namespace

void Knowledge::State::connect(const Family* own_family) {
  pair =
      make_conjugacy(parse_spec(likelihood), own_family, parse_spec(prior), width, !sizes.empty());
  if (!sizes.empty() && !pair->likelihood.is(sizes == "trials" ? "binomial" : "poisson")) {
    refuse("{} are for {}, not {}", sizes == "trials" ? "trials" : "exposures",
           sizes == "trials" ? "binomial" : "poisson", pair->likelihood.family().name());
  }
}

void Knowledge::State::add(Groups& groups, const Groups& more) const {
  for (const auto& [name, seen] : more) pair->merge(groups[name], seen);
}

Groups Knowledge::State::all() const {
  Groups groups = earlier;
  add(groups, latest);
  return groups;
}

bool same_likelihood(const Conjugacy& a, const Conjugacy& b) {
  const Candidate& first = a.likelihood.candidate;
  const Candidate& second = b.likelihood.candidate;
  return first.family.name() == second.family.name() && first.held == second.held &&
         first.values == second.values && a.likelihood.sized == b.likelihood.sized;
}

bool same_prior(const Knowledge::State& a, const Knowledge::State& b) {
  return lower_case(parse_spec(a.prior).name) == lower_case(parse_spec(b.prior).name) &&
         a.pair->posterior({}) == b.pair->posterior({});
}

std::string Knowledge::to_bytes() const {
  Json saved = saved_header("state", kFormatVersion);
  saved.update({{"likelihood", state_->likelihood},
                {"prior", state_->prior},
                {"columns", state_->width},
                {"sizes", state_->sizes},
                {"grouped", state_->grouped},
                {"levels", state_->levels},
                {"updates", state_->updates},
                {"parents", state_->parents},
                {"roots", state_->roots},
                {"earlier", describe_groups(state_->earlier)},
                {"latest", describe_groups(state_->latest)}});
  return to_text(saved) + "\n";
}

Knowledge Knowledge::from_bytes(std::string_view bytes, const Family* own_family) try {
  const Json saved = parse_saved(bytes, "state", kFormatVersion);
  const auto state =
      std::make_shared<State>(State{saved.at("likelihood"), saved.at("prior"), saved.at("columns"),
                                    saved.at("sizes"), saved.at("grouped"), saved.at("levels")});
  if (state->width == 0 || state->width > bytes.size()) refuse("its number of columns is damaged");
  state->connect(own_family);
  for (const auto& [key, groups] :
       {std::pair("earlier", &state->earlier), {"latest", &state->latest}}) {
    for (const Json& group : saved.at(key)) {
      const std::string name = group.at("group");
      if (name.empty() == state->grouped) refuse("its groups are damaged");
      const Seen& seen = (*groups)[name] = read_seen(group, state->pair->likelihood);
      std::ignore = state->pair->log_gain(seen, state->pair->centre(state->pair->posterior(seen)));
    }
  }
  saved.at("updates").get_to(state->updates);
  saved.at("parents").get_to(state->parents);
  saved.at("roots").get_to(state->roots);
  if (state->latest.empty()) refuse("it has no rows");
  return Knowledge(state);
} catch (const Json::exception& error) {
  refuse("it is damaged: {}", printable(error.what()));
} catch (const NoAnswerError& error) {
  refuse("it is damaged: {}", error.what());
}

Knowledge Knowledge::load(const std::filesystem::path& path, const Family* own_family) {
  const Bytes bytes = read_file(path);
  try {
    return from_bytes(bytes.view, own_family);
  } catch (const InputError& error) {
    refuse("cannot use {} as a state: {}", file_label(path), error.what());
  }
}

void Knowledge::save(const std::filesystem::path& path) const { write_file(path, to_bytes()); }

void check(const ComparisonOptions& options) {
  check_level(options.level);
  if (options.best != "largest" && options.best != "smallest")
    refuse("best is 'largest' or 'smallest', not {}", quote(options.best));
}

Update conclude(std::shared_ptr<const Knowledge::State> after, const ComparisonOptions& options) {
  const Knowledge::State& state = *after;
  const Conjugacy& pair = *state.pair;
  const Groups groups = state.all();
  const std::vector<std::string> names =
      state.grouped ? sorted_groups(groups) : std::vector<std::string>(1);
  std::optional<std::size_t> control;
  if (options.control_group) {
    if (!state.grouped) refuse("a control needs groups");
    control = std::ranges::find(names, *options.control_group) - names.begin();
    if (control == names.size())
      refuse("there is no group {} for the control. {}", quote(*options.control_group),
             suggest(*options.control_group, names));
  }
  Update result{Knowledge(std::move(after)), std::vector<GroupPosterior>(names.size()), options};
  result.comparison.control = {};
  const auto seen_in = [](const Groups& some, const std::string& name) {
    return some.contains(name) ? some.at(name) : Seen();
  };
  for_each_chunk(
      names.size() > 16 ? options.control : quietly(options.control, 1), "summing up", names.size(),
      [&](std::size_t i, auto) {
        const Seen now = seen_in(groups, names[i]);
        const Seen then = seen_in(state.earlier, names[i]);
        const double n = now.summary.weight - then.summary.weight;
        result.groups[i] = {
            .group = names[i],
            .n = n,
            .log_evidence = n == 0 ? 0 : pair.log_evidence(now) - pair.log_evidence(then),
            .prob_best = kNaN,
            .expected_loss = kNaN};
        pair.describe(pair.posterior(now), options.level, result.groups[i]);
      });
  if (!state.grouped || names.empty()) return result;
  if (const std::optional<MeanMap> map = pair.mean_map()) {
    std::vector<Distribution> unknowns;
    for (const std::string& name : names)
      unknowns.push_back(pair.unknown(pair.posterior(groups.at(name))));
    try {
      compare_groups(unknowns, *map, options, control, result.groups);
    } catch (const NoAnswerError& error) {
      result.warnings.push_back({"not_ranked", error.what()});
    }
  } else {
    result.warnings.push_back(
        {"not_ranked", compose("the groups are not ranked, since the mean of this {} is not a "
                               "finite function of one unknown number",
                               pair.likelihood.family().name())});
  }
  return result;
}

Update merge(std::span<const Knowledge> shards, const ComparisonOptions& options) {
  check(options);
  if (shards.empty()) refuse("there is no state to merge");
  const auto all = std::make_shared<Knowledge::State>(shards[0].state());
  // States that all continue one state have that for their common prior.
  const bool siblings = std::ranges::all_of(
      shards, [&](const Knowledge& shard) { return shard.state().parents == all->parents; });
  if (!siblings) {
    all->latest = all->all();
    all->earlier.clear();
    all->parents.clear();
  }
  for (std::size_t k = 1; k < shards.size(); ++k) {
    const Knowledge::State& shard = shards[k].state();
    if (!same_likelihood(*all->pair, *shard.pair))
      refuse("state {} has the likelihood {}, but state 1 has {}", k + 1, quote(shard.likelihood),
             quote(all->likelihood));
    if (!same_prior(*all, shard))
      refuse("state {} has the prior {}, but state 1 has {}", k + 1, quote(shard.prior),
             quote(all->prior));
    if (shard.grouped != all->grouped) refuse("of states 1 and {}, only one has groups", k + 1);
    if (shard.levels != all->levels) {
      const auto list = [](const auto& levels) {
        return levels.empty() ? "none" : list_of(levels);
      };
      refuse("state {} has the levels {}, but state 1 has {}; update both with --levels", k + 1,
             list(shard.levels), list(all->levels));
    }
    if (overlap(shard.updates, all->updates) ||
        (all->parents.empty() && overlap(shard.roots, all->roots))) {
      refuse(
          "state {} has rows that an earlier state has too. States that share rows merge only if "
          "each is one update of the same state",
          k + 1);
    }
    all->add(all->latest, siblings ? shard.latest : shard.all());
    all->updates.insert(shard.updates.begin(), shard.updates.end());
    all->roots.insert(shard.roots.begin(), shard.roots.end());
  }
  return conclude(all, options);
}

}  // namespace expfam
