#include "models/estimate/candidate.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "base/text.h"
#include "design/points.h"
#include "distribution/arguments.h"
#include "distribution/arrays.h"
#include "distribution/state.h"
#include "families/domains.h"
#include "families/law.h"
#include "families/sample.h"
#include "linalg/square.h"
#include "linalg/vectors.h"

namespace expfam {
namespace {

constexpr double kMostOutcomes = 1e6;

/// 0 if no dimension has points of that size.
std::size_t dimension_by_width(Space space, std::size_t width) {
  const std::size_t d = space >= Space::kMatrices ? side_of(width) : width;
  const bool too_few = space >= Space::kCounts && space <= Space::kSphere && width < 2;
  return width_of(space, d) == width && !too_few ? d : 0;
}

bool all_whole(std::span<const double> x) {
  for (std::size_t first = 0; first < x.size(); first += kBlock) {
    std::size_t broken = 0;
    for (const double value : x.subspan(first, std::min(kBlock, x.size() - first))) {
      const double size = std::min(std::abs(value), 0x1p52);
      broken += size + 0x1p52 - 0x1p52 != size ? 1 : 0;
    }
    if (broken > 0) return false;
  }
  return true;
}

}  // namespace

Observed::Observed(const Sample& points)
    : sample(points),
      range(range_of({points.points, points.size * points.width})),
      whole(all_whole({points.points, points.size * points.width})) {}

bool Candidate::suits(const Family& family, std::size_t width) {
  const FamilyFacts& facts = family.facts();
  return dimension_by_width(facts.space, width) > 0 &&
         (facts.space == Space::kCounts ||
          std::ranges::count(facts.parameters, Domain::kCount, &Parameter::domain) == 0);
}

Candidate::Candidate(const Family& of, std::vector<Argument> fixed, const Observed& observed)
    : family(of) {
  const FamilyFacts& facts = family.facts();
  const Sample& sample = observed.sample;
  Bound bound = bind(family, std::move(fixed));
  if (bound.canonical)
    refuse("{}: only its parameters can be held, not {}", family.name(), bound.canonical->name);
  std::size_t dimension = dimension_by_width(facts.space, sample.width);
  if (dimension == 0) {
    const char* need =
        facts.univariate()                        ? "one column"
        : facts.space == Space::kMeanAndPrecision ? "two columns"
        : facts.space == Space::kMatrices         ? "a column for each entry of a square matrix"
        : facts.space == Space::kMeanAndMatrix    ? "d columns for a mean and d^2 for a matrix"
                                                  : "at least two columns";
    refuse("{} takes {}, not {}", family.name(), need, sample.width);
  }
  if (facts.space == Space::kOutcomes) {
    dimension = bound.dimension > 0
                    ? bound.dimension
                    : std::size_t(std::clamp(observed.range.upper + 1, 1.0, kMostOutcomes));
  }
  if (bound.dimension != 0 && bound.dimension != dimension) {
    refuse("{}: the held parameters have the dimension {}, but the columns {}", family.name(),
           bound.dimension, dimension);
  }
  values = typical(facts, dimension);
  widest_ = values;
  for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
    const Parameter& parameter = facts.parameters[k];
    std::optional<Array>& given = bound.parameters[k];
    held.push_back(given || parameter.domain == Domain::kCount);
    if (given) {
      if (given->shape.size() != rank_of(parameter.domain))
        refuse("{}: {} must be one value to be held", family.name(), parameter.name);
      values[k] = std::move(given->values);
    } else if (parameter.domain == Domain::kCount) {
      if (facts.univariate())
        refuse("{0} needs its {1}, as in '{0}({1}=12)'", family.name(), parameter.name);
      values[k] = {std::clamp(std::round(sum_of({sample.points, sample.width})), 0.0, 0x1p53)};
    }
    if (held[k] && (parameter.role == Role::kEdge || facts.discrete())) widest_[k] = values[k];
    if (!given && parameter.role == Role::kEdge && parameter.domain == Domain::kPositive)
      widest_[k] = {kSmallest};
  }
  Values whole = values;
  if (const std::string problem = complete(family, whole); !problem.empty())
    refuse("{}: {}", family.name(), problem);
  family.prepare(widest_);
}

std::optional<std::size_t> Candidate::outsider(const Observed& observed) const {
  const Sample& sample = observed.sample;
  const FamilyFacts& facts = family.facts();
  const Law law{family, widest_};
  if (facts.space == Space::kCircle || facts.space == Space::kVectors) return {};
  if (facts.space == Space::kLine || facts.space == Space::kIntegers) {
    // At an end where some member's density is 0, another's is infinite, and there is no maximum.
    const Interval ends = law.support();
    const auto allowed = [&](double x) {
      if (facts.discrete() && x != std::floor(x)) return false;
      return (x > ends.lower && x < ends.upper) ||
             (x >= ends.lower && x <= ends.upper && std::isfinite(law(Function::kLogPdf, x)));
    };
    if (allowed(observed.range.lower) && allowed(observed.range.upper) &&
        (observed.whole || !facts.discrete()))
      return {};
    return std::find_if_not(sample.points, sample.points + sample.size, allowed) - sample.points;
  }
  Block logs;
  for (std::size_t first = 0; first < sample.size; first += kBlock) {
    const std::span part = std::span(logs).first(std::min(kBlock, sample.size - first));
    law.evaluate(Function::kLogPdf, sample.part(first, 0).points, part);
    const auto found = std::ranges::find(part, -kInfinity);
    if (found != part.end()) return first + (found - part.begin());
  }
  return {};
}

void Candidate::check_support(const Observed& observed, const PointFrame& frame,
                              std::size_t first) const {
  const std::optional<std::size_t> row = outsider(observed);
  if (!row) return;
  const std::size_t width = observed.sample.width;
  std::vector<std::string> cells;
  for (std::size_t j = 0; j < std::min<std::size_t>(width, 9); ++j)
    cells.push_back(frame.cell(*row, first + j));
  const std::vector<std::string> names = frame.names();
  refuse("{} {} {} in row {}, but {} takes {}", list_of(std::span(names).subspan(first, width)),
         width == 1 ? "is" : "are", join(cells), frame.rows.source(*row) + 1, family.name(),
         support_text());
}

std::string Candidate::support_text() const {
  const Law law{family, widest_};
  switch (family.facts().space) {
    case Space::kCounts:
      return compose("whole numbers of at least 0 that have the same sum in every row, {}",
                     widest_[0][0]);
    case Space::kSimplex:
      return "positive shares that sum to 1";
    case Space::kSphere:
      return "vectors of length 1";
    case Space::kMeanAndPrecision:
      return "a mean and a positive precision";
    case Space::kMatrices:
    case Space::kMeanAndMatrix:
      return "matrices that are symmetric and positive definite";
    default:
      break;
  }
  const auto [lower, upper] = law.support();
  if (family.facts().discrete())
    return compose("whole numbers from {}{}", lower,
                   std::isinf(upper) ? " on" : compose(" to {}", upper));
  const bool closed = lower != kSmallest && std::isfinite(law(Function::kLogPdf, lower));
  return compose("numbers {} {}{}", closed ? "of at least" : "above",
                 lower == kSmallest ? 0 : lower,
                 std::isinf(upper) ? "" : compose(" and below {}", upper));
}

}  // namespace expfam
