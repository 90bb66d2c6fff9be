#include "models/latent/mixture/em.h"

#include <cmath>

#include "base/constants.h"
#include "families/domains.h"
#include "linalg/products.h"
#include "linalg/square.h"
#include "linalg/vectors.h"
#include "models/estimate/maximum.h"
#include "models/latent/rows.h"
#include "simd/special.h"

namespace expfam {
namespace {

constexpr double kCushion = 0.01;
constexpr double kLeastWeight = 1e-300;

/// With the parameters that the statistics depend on held at these values.
Values refit_rest(const Scheme& scheme, const Sample& rows, Values values,
                  const Control& control) try {
  const std::vector<Parameter>& parameters = scheme.family->facts().parameters;
  std::vector<bool> held = scheme.held;
  for (std::size_t k = 0; k < held.size(); ++k) {
    held[k] = held[k] || parameters[k].role >= Role::kFixed;
    if (!mend(parameters[k].domain, values[k]).empty()) return {};
  }
  values.resize(held.size());
  return maximise(*scheme.family, rows, std::move(values), held, control).values;
} catch (const NoAnswerError&) {
  return {};
}

/// How far a parameter's entry must move to change its member much.
double unit_of(const FamilyFacts& facts, const Values& member, const Values& pooled, std::size_t k,
               std::size_t j) {
  const Parameter& parameter = facts.parameters[k];
  const Vector& spread = member[facts.parameters.size() - 1];
  const std::size_t d = side_of(spread.size());
  const bool matrix = facts.parameters.back().domain == Domain::kCovariance;
  const auto sd = [&](std::size_t i) {
    return matrix ? std::sqrt(spread[i * (d + 1)]) : spread[0];
  };
  if (parameter.domain == Domain::kCovariance) return sd(j / d) * sd(j % d);
  if (parameter.role == Role::kLocation || parameter.role == Role::kEdge) return sd(j);
  if (parameter.domain == Domain::kPositive && facts.discrete() && parameter.role == Role::kPlain)
    return std::sqrt(member[k][j] + (0.01 * pooled[k][j]));
  if (parameter.domain == Domain::kNonNegative) return 1 + member[k][j];
  return parameter.domain == Domain::kPositive || parameter.domain == Domain::kPositives
             ? member[k][j]
             : 0.5;
}

}  // namespace

Values refit(const Scheme& scheme, std::size_t part, const Sample& rows, const Values& current,
             Care care, const Control& control) {
  const Family& family = *scheme.family;
  if (rows.size == 0) return {};
  if (scheme.summarised) {
    const Values& reference = scheme.parts[part].reference;
    return maximise(family, family.summarise(reference, rows), reference, scheme.held);
  }
  Values free = Parameters(current).values(scheme.held.size());
  try {
    if (care == Care::kExact) return maximise(family, rows, free, scheme.held, control).values;
  } catch (const NoAnswerError&) {
    if (family.facts().limit.empty()) return {};
  }
  // The guess; the same on its way to the family's limit; and the present values.
  std::vector tried{free, free};
  const Values guess = family.starts(rows, free)[0];
  for (std::size_t k = 0; k < free.size(); ++k) {
    if (scheme.held[k] || family.facts().parameters[k].role < Role::kFixed) continue;
    tried[0][k] = guess[k];
    tried[1][k] = scaled(1e4, guess[k]);
  }
  if (family.facts().limit.empty()) return refit_rest(scheme, rows, tried[0], control);
  tried.push_back(free);
  std::pair<double, Values> best{-kInfinity, {}};
  for (const Values& values : tried) {
    Values member = refit_rest(scheme, rows, values, control);
    const double value =
        member.empty() ? -kInfinity : log_likelihood(family, member, rows, control);
    if (value > best.first) best = {value, std::move(member)};
  }
  return best.second;
}

Em::Em(const Scheme& scheme, const MixtureRows& rows, Care care, Control control)
    : scheme_(scheme),
      all_(rows),
      rows_(rows.sample),
      care_(care),
      control_(std::move(control)),
      starts_{0} {
  for (const Strand& part : scheme.parts) {
    starts_.push_back(starts_.back());
    for (std::size_t k = 0; k < scheme.held.size(); ++k)
      starts_.back() += scheme.held[k] ? 0 : part.pooled[k].size();
  }
}

template <class Visit>
void Em::for_each_member(const Point& point, const Visit& visit) const {
  const std::size_t size = point.size() / (1 + starts_.back());
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t f = 0; f < scheme_.parts.size(); ++f)
      visit(k, f, size + (k * starts_.back()) + starts_[f]);
  }
}

Ascent::Point Em::pack(const Blend& blend) const {
  Point point = blend.log_weights;
  exp_each(point);
  for (const Values& member : blend.members) {
    for (std::size_t k = 0; k < scheme_.held.size(); ++k) {
      if (!scheme_.held[k]) append(point, member[k]);
    }
  }
  return point;
}

Values Em::member_at(const double* numbers, std::size_t part) const {
  Values member = Parameters(scheme_.parts[part].pooled).values(scheme_.held.size());
  for (std::size_t k = 0; k < member.size(); ++k) {
    if (scheme_.held[k]) continue;
    std::copy_n(numbers, member[k].size(), member[k].begin());
    numbers += member[k].size();
    if (scheme_.family->facts().parameters[k].domain == Domain::kDirection)
      member[k] = scaled(1 / std::sqrt(dot(member[k], member[k].data())), member[k]);
  }
  return complete(*scheme_.family, member, true).empty() ? member : Values();
}

Blend Em::unpack(const Point& point) const {
  const std::span weights(point.data(), point.size() / (1 + starts_.back()));
  Blend blend{scaled(1 / sum_of(weights), weights)};
  log_each(blend.log_weights);
  for_each_member(point, [&](auto, std::size_t f, std::size_t first) {
    blend.members.push_back(member_at(&point[first], f));
  });
  return std::ranges::any_of(blend.members, &Values::empty) ? Blend() : blend;
}

Ascent::Point Em::units(const Point& point) const {
  const FamilyFacts& facts = scheme_.family->facts();
  Point units(point.size());
  for_each_member(point, [&](std::size_t component, std::size_t f, std::size_t place) {
    const Values member = member_at(&point[place], f);
    const double root = units[component] = std::sqrt(point[component]);
    for (std::size_t k = 0; k < scheme_.held.size(); ++k) {
      for (std::size_t j = 0; !scheme_.held[k] && j < member[k].size(); ++j)
        units[place++] = unit_of(facts, member, scheme_.parts[f].pooled, k, j) / root;
    }
  });
  return units;
}

void Em::mend(Point& leap, const Point& safe) const {
  for_each_member(leap, [&](std::size_t k, std::size_t f, std::size_t first) {
    if (!(leap[k] > 0)) leap[k] = safe[k];
    if (member_at(&leap[first], f).empty())
      std::copy_n(&safe[first], starts_[f + 1] - starts_[f], &leap[first]);
  });
}

bool Em::redundant(const Point& point) const {
  constexpr double kUnseen = 1e-2;  // in squared standard errors, or in rows
  const std::size_t each = starts_.back();
  const std::size_t size = point.size() / (1 + each);
  const double n = total_weight(rows_);
  const Point scale = units(point);
  for (std::size_t a = 0; a < size; ++a) {
    if (n * point[a] < kUnseen) return true;
    for (std::size_t b = 0; b < a; ++b) {
      double distance = 0;
      for (std::size_t j = size; j < size + each; ++j)
        distance +=
            std::pow((point[j + (a * each)] - point[j + (b * each)]) / scale[j + (a * each)], 2);
      if (n * distance < kUnseen) return true;
    }
  }
  return false;
}

double Em::step(const Point& from, Point& to) const {
  const Blend blend = unpack(from);
  to.clear();
  if (blend.size() == 0) return -kInfinity;
  // A table's rounding can make a narrow component seem to collapse, so that is checked without it.
  for (const bool tabulating : {true, false}) {
    const Sums sums = all_.sweep(scheme_, blend, tabulating, control_);
    if (!std::isfinite(sums.value)) break;
    Blend next = scheme_.summarised ? from_sums(blend, sums) : from_rows(blend, sums);
    if (next.members.empty() && scheme_.summarised) continue;
    if (next.members.empty()) break;
    const double n = sum_of(sums.counts);
    for (const double count : sums.counts)
      next.log_weights.push_back(std::log(std::max(count / n, kLeastWeight)));
    to = pack(next);
    return sums.value;
  }
  return -kInfinity;
}

Blend Em::from_sums(const Blend& blend, Sums sums) const {
  Blend next;
  for (std::size_t m = 0; m < blend.members.size(); ++m) {
    const Strand& part = scheme_.parts[m % scheme_.parts.size()];
    Summary& summary = sums.summaries[m];
    if (care_ == Care::kCushioned) {
      Summary cushion = part.summary;
      cushion.weight = std::min(kCushion, 1 / (2 * part.farthest));
      summary.merge(cushion, scheme_.family->facts().gap);
    }
    next.members.push_back(summary.weight > 0
                               ? maximise(*scheme_.family, summary, part.reference, scheme_.held)
                               : blend.members[m]);
    if (next.members.back().empty()) return {};
  }
  return next;
}

/// One component at a time, so that only its own shares are held.
Blend Em::from_rows(const Blend& blend, const Sums& sums) const {
  const Vector totals = log_densities(scheme_, blend, rows_, control_);
  Blend next;
  for (std::size_t k = 0; k < blend.size(); ++k) {
    const Vector shares = shares_of(scheme_, blend, k, rows_, totals, control_);
    for (std::size_t f = 0; f < scheme_.parts.size(); ++f) {
      OwnRows own{scheme_.width};
      for (std::size_t i = 0; i < rows_.size; ++i) {
        const double weight = shares[i] * rows_.weight(i);
        if (weight > kEpsilon * sums.counts[k] / double(rows_.size))
          own.add(scheme_.cells(rows_, i, f), weight);
      }
      const Values& current = blend.members[(k * scheme_.parts.size()) + f];
      next.members.push_back(refit(scheme_, f, own.sample(), current, care_, control_));
      if (next.members.back().empty()) return {};
    }
  }
  return next;
}

}  // namespace expfam
