// A distribution as JSON, as a spec, and saved.

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "distribution/arguments.h"
#include "distribution/arrays.h"
#include "distribution/state.h"
#include "families/domains.h"

namespace expfam {
namespace {

constexpr int kFormatVersion = 1;

std::string lists_text(std::span<const std::size_t> shape, std::span<const double> values,
                       int digits) {
  if (shape.empty())
    return digits == 0 ? compose("{}", values[0]) : compose("{:.{}g}", values[0], digits);
  constexpr std::size_t kShown = 8;
  std::vector<std::string> items;
  for (std::size_t i = 0; i < shape[0]; ++i) {
    const std::size_t size = values.size() / shape[0];
    if (digits > 0 && i == kShown - 2 && shape[0] > kShown) {
      items.emplace_back("...");
      i = shape[0] - 1;
    }
    items.push_back(lists_text(shape.subspan(1), values.subspan(i * size, size), digits));
  }
  return "[" + join(items) + "]";
}

/// Whether the natural parameters say more than the probabilities, which may have been rounded.
bool needs_natural(const Distribution::State& state) {
  const FamilyFacts& facts = state.family->facts();
  const auto finite = [](double x) { return std::isfinite(x); };
  return facts.discrete() && state.values.size() > facts.parameters.size() &&
         std::ranges::all_of(state.values[facts.parameters.size()], finite);
}

/// Checks each member as the constructor would, but keeps its logarithms, and a rate of 0 that an
/// estimate has.
Distribution restore(const Family& family, std::vector<Argument> arguments,
                     const Distribution::State& saved) {
  const std::size_t members = size_of(saved.batch);
  for (std::size_t k = 0; k < saved.values.size(); ++k) {
    if (saved.values[k].size() != saved.views[k].size * (saved.views[k].step == 0 ? 1 : members))
      refuse("a saved distribution's numbers do not fit its batch");
  }
  const bool on_edge = saved.values == Values{{0}} && saved.batch.empty();
  if (!on_edge && members > 0) bind(family, std::move(arguments));
  Values all = members > 0 ? Values() : saved.values;
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < std::max<std::size_t>(members, 1); ++i) {
    Values values =
        members > 0 ? saved.views.at(i).values() : typical(family.facts(), saved.dimension);
    if (const std::string problem = complete(family, values, true); !problem.empty())
      refuse("{}: {}", family.name(), problem);
    all.resize(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (i == 0) sizes.push_back(values[k].size());
      const bool shared = k < saved.values.size() && saved.views[k].step == 0;
      if (members > 0 && (i == 0 || !shared))
        all[k].insert(all[k].end(), values[k].begin(), values[k].end());
    }
  }
  return Distribution(
      std::make_shared<Distribution::State>(family, std::move(all), saved.batch, sizes));
}

}  // namespace

Json describe(const std::vector<Argument>& arguments) {
  Json object = Json::object();
  for (const auto& [name, value] : arguments) object[name] = describe(value);
  return object;
}

Json describe(const Distribution& distribution) {
  Json description{{"family", distribution.family().name()},
                   {"parameters", describe(distribution.parameters())}};
  if (const auto bounds = distribution.bounds())
    description["between"] = {describe(bounds->lower), describe(bounds->upper)};
  return description;
}

std::string to_text(const Distribution& distribution, int digits) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : distribution.parameters())
    parts.push_back(name + "=" + lists_text(value.shape, value.values, digits));
  const auto bounds = distribution.bounds();
  return compose("{}({}){}", distribution.family().name(), join(parts),
                 bounds ? compose(" between {} and {}", bounds->lower, bounds->upper) : "");
}

std::string Distribution::to_bytes() const {
  Json saved = saved_header("distribution", kFormatVersion);
  saved.update(describe(*this));
  saved["batch"] = state_->batch;
  if (needs_natural(*state_))
    saved["logarithms"] = describe(std::span<const double>(state_->values[parameters().size()]));
  return to_text(saved);
}

Distribution Distribution::from_bytes(std::string_view bytes) try {
  const Json saved = parse_saved(bytes, "distribution", kFormatVersion);
  const Family& family = find_family(saved.at("family").get<std::string>());
  const FamilyFacts& facts = family.facts();
  std::vector<Argument> arguments;
  for (const Parameter& parameter : facts.parameters) {
    arguments.push_back(
        {parameter.name, read_array(saved.at("parameters").at(parameter.name), parameter.name)});
  }
  const Dimensions batch = saved.at("batch");
  Values values;
  std::vector<std::size_t> sizes;
  for (const Argument& argument : arguments) {
    const Dimensions& shape = argument.value.shape;
    const std::size_t rank =
        std::min(rank_of(facts.parameters[values.size()].domain), shape.size());
    sizes.push_back(size_of({shape.end() - rank, shape.end()}));
    values.push_back(argument.value.values);
  }
  if (saved.contains("logarithms") && facts.discrete()) {
    values.push_back(read_numbers(saved["logarithms"]));
    sizes.push_back(sizes.back());
  }
  Distribution read =
      restore(family, std::move(arguments), State(family, std::move(values), batch, sizes));
  if (!saved.contains("between")) return read;
  return read.between(read_number(saved["between"].at(0)), read_number(saved["between"].at(1)));
} catch (const Json::exception& error) {
  refuse("a saved distribution is damaged: {}", printable(error.what()));
}

}  // namespace expfam
