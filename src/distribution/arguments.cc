#include "distribution/arguments.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "distribution/arrays.h"
#include "distribution/spec.h"
#include "distribution/state.h"
#include "families/chart.h"
#include "families/domains.h"
#include "linalg/square.h"

namespace expfam {
namespace {

bool is_fixed(const Parameter& parameter) { return parameter.role >= Role::kFixed; }

std::vector<std::string> argument_names(const FamilyFacts& facts) {
  std::vector<std::string> names;
  for (const Parameter& parameter : facts.parameters) names.push_back(parameter.name);
  for (const Parameter& parameter : facts.parameters) {
    if (!parameter.reciprocal.empty()) names.push_back(parameter.reciprocal);
    if (parameter.domain == Domain::kChances) names.emplace_back("logits");
  }
  if (facts.exponential) names.insert(names.end(), {"natural", "expectation"});
  return names;
}

Dimensions batch_of(const Array& array, std::size_t rank) {
  return {array.shape.begin(), array.shape.end() - rank};
}

/// Checks the shape and the domain, and notes the dimension.
void check(const Family& family, const std::string& name, Domain domain, Array& array,
           std::size_t& dimension) {
  const std::size_t rank = rank_of(domain);
  if (array.values.size() != size_of(array.shape))
    refuse("{}: {} does not fill its shape", family.name(), name);
  if (array.shape.size() < rank || (rank == 2 && array.shape.back() != array.shape.rbegin()[1])) {
    refuse("{}: {} must be {}", family.name(), name,
           rank == 1 ? "a list of numbers" : "a square matrix, as a list of rows");
  }
  const std::size_t size =
      rank == 0 ? array.values.size() : size_of(shape_of(domain, array.shape.back()));
  if (rank > 0) {
    const std::size_t d = array.shape.back();
    const bool single =
        domain == Domain::kReals || domain == Domain::kCovariance || family.facts().univariate();
    if (d < (single ? 1 : 2))
      refuse("{}: {} needs at least {}", family.name(), name, single ? "one entry" : "two entries");
    if (dimension != 0 && d != dimension)
      refuse("{}: {} has the dimension {}, and the parameter before it {}", family.name(), name, d,
             dimension);
    dimension = d;
  }
  for (std::size_t first = 0; first < array.values.size(); first += size) {
    const std::string problem = mend(domain, std::span(array.values).subspan(first, size));
    if (!problem.empty()) refuse("{}: {} {}", family.name(), name, problem);
  }
}

/// The dimension at which the family has that many statistics, if any.
std::size_t dimension_by_statistics(Space space, std::size_t statistics) {
  if (space == Space::kOutcomes || space == Space::kCounts) return statistics + 1;
  if (space == Space::kSimplex || space == Space::kSphere)
    return std::max<std::size_t>(statistics, 2);
  const bool has_matrix = space >= Space::kVectors && space != Space::kMeanAndPrecision;
  return has_matrix ? side_of(std::max<std::size_t>(statistics, 2) - 1) : 1;
}

/// Sets the parameters that are not fixed. `values` holds some member.
void from_canonical(const Family& family, const std::string& kind, Vector given, Values& values) {
  const std::vector<Parameter>& parameters = family.facts().parameters;
  if (kind == "logits") {
    for (std::size_t j = given.size(); j-- > 0;) given[j] -= given[0];
    given.erase(given.begin());
  }
  Values some = values;
  family.prepare(some);
  const std::size_t size = family.natural(some).size();
  if (given.size() != size)
    refuse("{}: {} has {}, but needs {}", family.name(), kind, count_of(given.size(), "number"),
           size);
  bool found = true;
  if (kind == "expectation") {
    std::vector<bool> held;
    for (const Parameter& parameter : parameters) held.push_back(is_fixed(parameter));
    found = family.match(family.centre(some, given), held, values) ||
            !minimise_loss(family, values, held, canonical_loss(family, given)).empty();
  } else {
    family.from_natural(given, values);
  }
  const std::string problem = complete(family, values);
  if (!found || !problem.empty()) {
    refuse("{}: no member has this {}{}", family.name(), kind,
           problem.empty() || problem.ends_with("nan") ? "" : ": its " + problem);
  }
}

/// One member at a time, for families that prepare them or that must convert them.
std::shared_ptr<Distribution::State> assemble_members(const Family& family, Bound& bound,
                                                      const Dimensions& batch) {
  const FamilyFacts& facts = family.facts();
  const std::size_t members = size_of(batch);
  if (members == 0) refuse("{}: the parameters are empty", family.name());
  const auto spread = [&](Array& array, std::size_t rank) {
    const Dimensions own = batch_of(array, rank);
    array.values = repeat(array.values, array.values.size() / size_of(own), own, batch);
  };
  const auto part = [&](const Array& array, std::size_t i) {
    const std::size_t size = array.values.size() / members;
    return Vector(array.values.data() + (i * size), array.values.data() + ((i + 1) * size));
  };
  if (bound.canonical) {
    Array& given = bound.canonical->value;
    bound.dimension = bound.canonical->name == "logits"
                          ? given.shape.back()
                          : dimension_by_statistics(facts.space, given.shape.back());
    spread(given, 1);
  }
  for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
    if (std::optional<Array>& given = bound.parameters[k])
      spread(*given, rank_of(facts.parameters[k].domain));
  }
  Values all;
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < members; ++i) {
    Values values = typical(facts, bound.dimension);
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (const std::optional<Array>& given = bound.parameters[k]) values[k] = part(*given, i);
    }
    if (bound.canonical) {
      from_canonical(family, bound.canonical->name, part(bound.canonical->value, i), values);
    } else if (const std::string problem = complete(family, values); !problem.empty()) {
      refuse("{}: {}", family.name(), problem);
    }
    all.resize(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (i == 0) sizes.push_back(values[k].size());
      all[k].insert(all[k].end(), values[k].begin(), values[k].end());
    }
  }
  return std::make_shared<Distribution::State>(family, std::move(all), batch, sizes);
}

std::shared_ptr<Distribution::State> assemble(const Family& family, Bound bound) {
  const FamilyFacts& facts = family.facts();
  Dimensions batch = bound.canonical ? batch_of(bound.canonical->value, 1) : Dimensions();
  for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
    const Parameter& parameter = facts.parameters[k];
    const bool needed = !bound.canonical || is_fixed(parameter);
    if (needed && !bound.parameters[k]) refuse("{}: {} is missing", family.name(), parameter.name);
    if (!needed && bound.parameters[k])
      refuse("{}: give {} or {}, not both", family.name(), parameter.name, bound.canonical->name);
    if (const std::optional<Array>& given = bound.parameters[k])
      batch = broadcast(batch, batch_of(*given, rank_of(parameter.domain)));
  }
  if (bound.canonical || !facts.takes_batches()) return assemble_members(family, bound, batch);
  Values values;
  values.reserve(facts.parameters.size());
  std::array<std::size_t, Parameters::kMost> sizes{};
  for (std::optional<Array>& given : bound.parameters) {
    Array& array = *given;  // NOLINT(bugprone-unchecked-optional-access): all are needed
    const std::size_t rank = rank_of(facts.parameters[values.size()].domain);
    const std::size_t size = sizes[values.size()] = rank == 0 ? 1 : bound.dimension;
    const bool ready = array.values.size() == size || array.values.size() == size * size_of(batch);
    values.push_back(ready ? std::move(array.values)
                           : repeat(array.values, size, batch_of(array, rank), batch));
  }
  return std::make_shared<Distribution::State>(family, std::move(values), std::move(batch), sizes);
}

}  // namespace

Bound bind(const Family& family, std::vector<Argument> arguments) {
  const std::vector<Parameter>& parameters = family.facts().parameters;
  Bound bound{std::vector<std::optional<Array>>(parameters.size()), {}};
  bool named = false;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    auto& [name, value] = arguments[position];
    if (name.empty() && named)
      refuse("{}: a value without a name cannot follow one with a name", family.name());
    if (name.empty() && position >= parameters.size()) {
      refuse("{} has {}: {}", family.name(), count_of(parameters.size(), "parameter"),
             join(std::span<const std::string>(argument_names(family.facts()))
                      .first(parameters.size())));
    }
    named = !name.empty();
    const auto parameter =
        !named ? parameters.begin() + position
               : std::ranges::find_if(parameters, [&, &key = name](const Parameter& p) {
                   return p.name == key || p.reciprocal == key;
                 });
    if (parameter == parameters.end()) {
      const std::vector<std::string> names = argument_names(family.facts());
      if (std::ranges::count(names, name) == 0)
        refuse("{} has no parameter {}. {}", family.name(), quote(name), suggest(name, names));
      if (bound.canonical)
        refuse("{}: give {} or {}, not both", family.name(), bound.canonical->name, name);
      if (value.shape.empty()) value.shape = {1};
      std::size_t length = 0;
      check(family, name, Domain::kReals, value, length);
      bound.canonical = std::move(arguments[position]);
      continue;
    }
    std::optional<Array>& place = bound.parameters[parameter - parameters.begin()];
    const bool inverted = named && name != parameter->name;
    if (place)
      refuse("{}: {} is given twice{}", family.name(), parameter->name,
             parameter->reciprocal.empty() ? "" : ", or along with " + parameter->reciprocal);
    check(family, named ? name : parameter->name, parameter->domain, value, bound.dimension);
    if (inverted) {
      for (double& x : value.values) x = 1 / x;
      check(family, parameter->name, parameter->domain, value, bound.dimension);
    }
    place = std::move(value);
  }
  return bound;
}

Distribution::Distribution(const Family& family, std::vector<Argument> arguments)
    : state_(assemble(family, bind(family, std::move(arguments)))) {}

Distribution::Distribution(std::string_view spec) {
  Spec parsed = parse_spec(spec);
  const Family& family = find_family(parsed.name);
  state_ = assemble(family, bind(family, std::move(parsed.arguments)));
}

}  // namespace expfam
