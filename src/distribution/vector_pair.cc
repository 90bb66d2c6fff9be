#include <algorithm>
#include <cmath>
#include <functional>

#include "base/buffer.h"
#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "distribution/pair.h"
#include "families/domains.h"

namespace expfam {
namespace {

constexpr double kMostListed = 2e6;
constexpr std::size_t kChunk = 16 * kBlock;

using Combine = std::function<Summand(double log_p, double log_q)>;

bool can_list(const Law& law) {
  double points = law.family.facts().space == Space::kCounts ? 1 : kInfinity;
  for (std::size_t k = 1; k < law.width() && points <= kMostListed; ++k)
    points *= (law.parameters[0][0] / double(k)) + 1;
  return points * double(law.width()) <= 10 * kMostListed && points <= kMostListed;
}

/// The next way to split the sum, starting from all in the first place. False after the last.
bool next_split(Vector& counts) {
  const auto first = std::ranges::find_if(counts, [](double count) { return count > 0; });
  if (counts.end() - first <= 1) return false;
  ++first[1];
  const double rest = std::exchange(*first, 0) - 1;
  counts[0] = rest;
  return true;
}

template <class Use>
void for_each_pair(const Law& p, const Law& q, const Vector& points, const Use& use) {
  Vector first(points.size() / p.width());
  Vector second(first.size());
  p.evaluate(Function::kLogPdf, points.data(), first);
  q.evaluate(Function::kLogPdf, points.data(), second);
  for (std::size_t i = 0; i < first.size(); ++i) use(first[i], second[i]);
}

/// The logarithm of the sum over all points.
double log_total(const Law& p, const Law& q, const Combine& combine) {
  Vector counts(p.width());
  counts[0] = p.parameters[0][0];
  Summand sum{-kLargest, 0};
  for (bool more = true; more;) {
    Vector points;
    for (std::size_t k = 0; more && k < kChunk; ++k, more = next_split(counts))
      points.insert(points.end(), counts.begin(), counts.end());
    for_each_pair(p, q, points, [&](double log_p, double log_q) {
      if (log_p == -kInfinity && log_q == -kInfinity) return;
      const Summand term = combine(log_p, log_q);
      const double top = std::max(sum.log_size, term.log_size);
      sum = {top, (sum.factor * std::exp(sum.log_size - top)) +
                      (term.factor * std::exp(term.log_size - top))};
    });
  }
  return sum.log_size + std::log(sum.factor);
}

/// The integral, from draws of p and of q, with each term over p + q. That keeps the terms of an
/// overlap bounded.
Divergence monte_carlo(const Law& p, const Law& q, const DivergenceOptions& options,
                       const Combine& combine) {
  struct Sums {
    double count = 0, sum = 0, squares = 0, largest = 0;
  };
  const std::size_t chunks = divide_up(options.draws, kChunk);
  std::vector<Sums> parts(2 * chunks);
  for_each_chunk(options.control, "drawing", parts.size(), [&](std::size_t k, auto) {
    const std::size_t first = k / 2 * kChunk;
    Vector points(std::min(kChunk, options.draws - first) * p.width());
    (k % 2 == 0 ? p : q).draw({options.seed, first + (k % 2 * options.draws)}, points);
    for_each_pair(p, q, points, [&, &part = parts[k]](double log_p, double log_q) {
      const Summand term = combine(log_p, log_q);
      const double top = std::max(log_p, log_q);
      const double value =
          term.factor * std::exp(term.log_size - top) / (1 + std::exp(-std::abs(log_p - log_q)));
      part = {part.count + 1, part.sum + value, part.squares + (value * value),
              std::max(part.largest, value)};
    });
  });
  Divergence total;
  for (std::size_t side = 0; side < 2; ++side) {
    Sums all;
    for (std::size_t k = side; k < parts.size(); k += 2) {
      all = {all.count + parts[k].count, all.sum + parts[k].sum, all.squares + parts[k].squares,
             std::max(all.largest, parts[k].largest)};
    }
    if (std::isnan(all.sum))
      throw NoAnswerError(
          "some draws lie too near the edge of the support for doubles to hold them");
    // With a finite mean, no one draw has much of the sum. A term of at most 1 hides nothing large.
    if (all.largest > 1 && !(all.largest < 0.02 * all.sum)) {
      throw NoAnswerError(
          "a few draws dominate the Monte Carlo estimate; the true value may be infinite");
    }
    const double mean = all.sum / all.count;
    total = {total.value + mean,
             std::hypot(
                 total.std_error,
                 std::sqrt(std::max((all.squares / all.count) - (mean * mean), 0.0) / all.count))};
  }
  total.std_error = std::max(total.std_error, kEpsilon * total.value);
  return total;
}

Divergence integral(const Law& p, const Law& q, const DivergenceOptions& options,
                    const Combine& combine) {
  return can_list(p) ? Divergence{std::exp(log_total(p, q, combine))}
                     : monte_carlo(p, q, options, combine);
}

/// Whether KL(p || q) is infinite for a reason that draws could miss.
bool escapes(const Law& p, const Law& q) {
  const FamilyFacts& facts = q.family.facts();
  if (p.family.facts().space == Space::kVectors && facts.space != Space::kVectors) return true;
  // Each Wishart's density has a term in the other's inverse, which has no mean up to this df.
  if (facts.space == Space::kMatrices)
    return &p.family != &q.family &&
           p.parameters[0][0] <= double(dimension_of(facts, p.parameters) + 1);
  const std::size_t width = p.width();
  if (facts.space != Space::kCounts) return false;
  Vector first(width);
  Vector second(width);
  p.family.moment(Moment::kMean, p.parameters, first);
  q.family.moment(Moment::kMean, q.parameters, second);
  return !std::ranges::equal(first, second, [](double a, double b) { return a == 0 || b > 0; });
}

/// A normal sees only the mean and the covariance, so the divergence from it is that of the normal
/// with p's moments, plus the entropy that p falls short of it by. NaN where that cancels.
double kl_from_normal(const Law& p, const Law& q) {
  Values moments{Vector(p.width()), Vector(p.width() * p.width())};
  p.family.moment(Moment::kMean, p.parameters, moments[0]);
  p.family.moment(Moment::kVariance, p.parameters, moments[1]);
  if (!std::isfinite(moments[1][0])) return kInfinity;
  if (!complete(q.family, moments).empty()) return kNaN;
  const double entropy = p.moment(Moment::kEntropy);
  const double value = q.family.divergence(moments, q.parameters) +
                       (Law{q.family, moments}.moment(Moment::kEntropy) - entropy);
  return value > 1e-11 * (1 + std::abs(entropy)) ? value : kNaN;
}

}  // namespace

Divergence vector_kl(const Law& p, const Law& q, const DivergenceOptions& options) {
  const double exact = q.family.facts().gap == Gap::kProducts ? kl_from_normal(p, q) : kNaN;
  if (!std::isnan(exact)) return {exact};
  return escapes(p, q) ? Divergence{kInfinity} : integral(p, q, options, kl_term);
}

Divergence vector_log_overlap(const Law& p, const Law& q, double alpha,
                              const DivergenceOptions& options) {
  if (alpha > 1 && !can_list(p))
    throw NoAnswerError(
        "for an alpha above 1 it hinges on rare points, which Monte Carlo would miss");
  const Divergence gap = integral(
      p, q, options, [=](double log_p, double log_q) { return overlap_term(log_p, log_q, alpha); });
  const double change = alpha > 1 ? gap.value : -gap.value;
  if (std::abs(change) < 0.5) return {std::log1p(change), gap.std_error / (1 + change)};
  const auto product = [=](double log_p, double log_q) {
    return Summand{(alpha * log_p) + ((1 - alpha) * log_q), 1};
  };
  if (can_list(p)) return {log_total(p, q, product)};
  const Divergence overlap = monte_carlo(p, q, options, product);
  return {std::log(overlap.value), overlap.value > 0 ? overlap.std_error / overlap.value : 1};
}

Divergence vector_tv(const Law& p, const Law& q, const DivergenceOptions& options) {
  return integral(p, q, options, [](double log_p, double log_q) {
    return Summand{std::max(log_p, log_q), -std::expm1(-std::abs(log_p - log_q)) / 2};
  });
}

}  // namespace expfam
