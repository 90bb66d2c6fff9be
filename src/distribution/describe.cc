// A distribution as JSON, as a spec, and saved.

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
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
  // An estimate may have a rate of 0, which no user may ask for.
  Values edge{arguments[0].value.values};
  const bool on_edge =
      facts.parameters.size() == 1 && edge[0] == Vector{0} && complete(family, edge, true).empty();
  Distribution read = (on_edge ? distribution_of(family, edge) : Distribution(family, arguments))
                          .broadcast_to(saved.at("batch"));
  if (saved.contains("logarithms")) {
    const State& plain = read.state();
    const std::size_t members = size_of(plain.batch);
    const Vector logs = read_numbers(saved["logarithms"]);
    const std::size_t size = plain.views[facts.parameters.size() - 1].size;
    if (!facts.discrete() || (logs.size() != members * size && logs.size() != size))
      refuse("its logarithms do not fit its parameters");
    Values values = plain.values;
    std::vector<std::size_t> sizes;
    for (const View& view : plain.views) sizes.push_back(view.size);
    sizes.push_back(size);
    values.resize(std::max(values.size(), facts.parameters.size() + 1));
    values[facts.parameters.size()] = logs;
    if (plain.batch.empty()) family.prepare(values);
    read = Distribution(std::make_shared<State>(family, std::move(values), plain.batch, sizes));
  }
  if (!saved.contains("between")) return read;
  return read.between(read_number(saved["between"].at(0)), read_number(saved["between"].at(1)));
} catch (const Json::exception& error) {
  refuse("a saved distribution is damaged: {}", printable(error.what()));
}

}  // namespace expfam
