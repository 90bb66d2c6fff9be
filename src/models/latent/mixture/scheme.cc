#include "models/latent/mixture/scheme.h"

#include <cmath>

#include "base/constants.h"
#include "base/text.h"
#include "distribution/spec.h"
#include "families/chart.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/vectors.h"
#include "models/estimate/candidate.h"
#include "models/estimate/maximum.h"
#include "models/latent/mixture/em.h"

namespace expfam {
namespace {

constexpr std::size_t kMostOutcomes = 1000;
/// A table of statistics may be this much wider than the points.
constexpr std::size_t kMostExtra = 16;

void hold(const Candidate& candidate, Scheme& scheme) {
  const Family& family = candidate.family;
  scheme.held = candidate.held;
  for (std::size_t k = 0; k < scheme.held.size(); ++k) {
    const Parameter& parameter = family.facts().parameters[k];
    if (scheme.held[k] || parameter.role < Role::kFixed) continue;
    if (parameter.role == Role::kEdge && parameter.domain == Domain::kPositive)
      refuse(
          "a mixture of {0} needs its {1}, as in '{0}({1}=1)', since EM cannot move the end of a "
          "support",
          family.name(), parameter.name);
    scheme.summarised = false;
  }
  if (std::ranges::count(scheme.held, false) == 0)
    refuse("every parameter of {} is given, so its components could not differ", family.name());
}

/// A parameter that the statistics depend on needs the rows, or else condensed ones and a smooth
/// density.
void check_parts(const AllPoints& all, const Candidate& candidate, const Scheme& scheme) {
  for (std::size_t k = 0; k < scheme.held.size() && all.kind != AllPoints::Kind::kAll; ++k) {
    const Parameter& parameter = candidate.family.facts().parameters[k];
    if (scheme.held[k] || parameter.role < Role::kFixed) continue;
    if (parameter.role == Role::kEdge || all.kind == AllPoints::Kind::kSample)
      refuse("on a stream or a cluster, this mixture needs its {1}, as in '{0}({1}=1)'",
             candidate.family.name(), parameter.name);
  }
}

/// Of the outcomes, those that never occur.
std::size_t absent(const Scheme& scheme, const Strand& part) {
  return scheme.family->facts().space == Space::kOutcomes ? std::ranges::count(part.pooled[0], 0)
                                                          : 0;
}

}  // namespace

const Family& component_family(const MixtureOptions& options) {
  if (options.family.empty())
    refuse("a mixture needs a family, such as normal, mvnormal, poisson or categorical");
  const Family& family = options.own_family != nullptr
                             ? *options.own_family
                             : find_family(parse_spec(options.family).name);
  if (!family.facts().exponential)
    refuse("a mixture is of an exponential family, and {} is not one", family.name());
  return family;
}

Scheme make_scheme(const PointFrame& frame, const Sample& rows, const MixtureOptions& options,
                   const AllPoints* all) {
  const Control& control = options.common.control;
  const Family& family = component_family(options);
  const Spec spec = parse_spec(options.family);
  if (family.facts().space != Space::kOutcomes && family.name() != "bernoulli")
    frame.check_numbers(compose("{} takes numbers; categorical takes text", family.name()));
  Scheme scheme{&family, {}, family.facts().univariate() ? 1 : rows.width};
  const std::vector<std::string> names = frame.names();
  Vector column;
  const auto points_of = [&](const Sample& from, std::size_t f) {
    return some_columns(from, f, scheme.width, column);
  };
  for (std::size_t f = 0; f < rows.width / scheme.width; ++f) {
    const Observed observed(points_of(rows, f));
    const std::string label = list_of(std::span(names).subspan(f, scheme.width));
    if (family.facts().space == Space::kOutcomes && observed.range.upper >= kMostOutcomes)
      refuse("{} has over {} outcomes, counting from 0, which is the limit for a mixture", label,
             kMostOutcomes);
    const Candidate candidate(family, spec.arguments, observed);
    hold(candidate, scheme);
    if (all != nullptr) check_parts(*all, candidate, scheme);
    if (all != nullptr) all->check_support(candidate, observed, f, true);
    const std::unique_ptr<Totals> totals = all != nullptr ? all->totals(f, scheme.width) : nullptr;
    if (candidate.outsider(observed))
      candidate.check_support(Observed(points_of(frame.sample(), f)), frame, f);
    Strand& part = scheme.parts.emplace_back();
    try {
      part.pooled = scheme.summarised ? maximise(family, observed.sample, candidate.values,
                                                 scheme.held, control, totals.get())
                                            .values
                                      : refit(scheme, f, observed.sample, candidate.values,
                                              Care::kExact, control);
      if (part.pooled.empty()) throw NoAnswerError("the values are too alike");
    } catch (const NoAnswerError& error) {
      throw NoAnswerError(
          compose("{} has no finite maximum for {}: {}", family.name(), label, error.what()));
    }
    if (!scheme.summarised) continue;
    part.reference = part.pooled;
    part.summary = MixtureRows(rows, all).summarise(scheme, f, part.reference);
    if (family.natural(part.pooled).size() > scheme.width + kMostExtra) continue;
    for (const double mean : family.expectation(part.pooled))
      part.typical.push_back(std::abs(mean));
  }
  return scheme;
}

std::size_t free_numbers(const Scheme& scheme, std::size_t components) {
  std::size_t each = 1;
  for (const Strand& part : scheme.parts)
    each +=
        degrees_of_freedom(scheme.family->facts(), part.pooled, scheme.held) - absent(scheme, part);
  return (components * each) - 1;
}

double possible_rows(const Scheme& scheme) {
  const FamilyFacts& facts = scheme.family->facts();
  if (!facts.discrete()) return kInfinity;
  double count = 1;
  for (const Strand& part : scheme.parts) {
    if (facts.space == Space::kCounts) {
      for (std::size_t j = 1; j < scheme.width; ++j) count *= 1 + (part.pooled[0][0] / double(j));
    } else if (facts.space == Space::kOutcomes) {
      count *= double(part.pooled[0].size() - absent(scheme, part));
    } else {
      const Interval ends = Law{*scheme.family, part.pooled}.support();
      count *= ends.upper - ends.lower + 1;
    }
  }
  return std::round(count);
}

}  // namespace expfam
