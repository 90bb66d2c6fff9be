// Chooses the way to a divergence: the family's own form, else an integral.

#include "expfam/divergence.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "base/text.h"
#include "distribution/arrays.h"
#include "distribution/pair.h"
#include "distribution/state.h"
#include "simd/special.h"

namespace expfam {
namespace {

constexpr std::size_t kMostDraws = 1'000'000'000;

/// Spaces whose densities are with respect to one measure have the same value.
Space measure_of(const Law& law) {
  const Space space = law.family.facts().space;
  if (space == Space::kMeanAndPrecision) return Space::kVectors;
  return space == Space::kCircle     ? Space::kLine
         : space == Space::kOutcomes ? Space::kIntegers
                                     : space;
}

/// Whether each lies where the other has no probability at all.
bool singular(const Law& p, const Law& q) {
  return measure_of(p) != measure_of(q) ||
         (measure_of(p) == Space::kCounts && p.parameters[0][0] != q.parameters[0][0]);
}

class Pair {
 public:
  Pair(const Distribution& p, const Distribution& q, const DivergenceOptions& options)
      : p_(single_law(p, "a divergence")), q_(single_law(q, "a divergence")), options_(options) {
    if (p.point_shape() != q.point_shape()) {
      refuse("a point of {} has the shape {}, and one of {} the shape {}", p_.family.name(),
             shape_text(p.point_shape()), q_.family.name(), shape_text(q.point_shape()));
    }
    if (options.draws < 1000 || options.draws > kMostDraws)
      refuse("draws must be from 1000 to {}, not {}", kMostDraws, options.draws);
    if (p.family().facts().space == Space::kCircle && q.family().facts().space == Space::kCircle &&
        (p.bounds() || q.bounds()))
      check_one_turn();
    const FamilyFacts& facts = p_.family.facts();
    const auto same = [&](std::size_t k) {
      return std::ranges::equal(p_.parameters[k], q_.parameters[k],
                                [](double a, double b) { return a == b || (a != a && b != b); });
    };
    matching_ = &p_.family == &q_.family && p.state().dimension == q.state().dimension;
    identical_ = matching_ && p_.parameters.size() == q_.parameters.size();
    for (std::size_t k = 0; identical_ && k < p_.parameters.size(); ++k) identical_ = same(k);
    for (std::size_t k = 0; matching_ && k < facts.parameters.size(); ++k)
      matching_ = facts.parameters[k].role < Role::kFixed || same(k);
    for (std::size_t k = 0; matching_ && k < facts.parameters.size(); ++k) {
      if (facts.parameters[k].role == Role::kLocation) move_to_origin(k);
    }
  }

  Divergence kl() const { return kl(p_, q_); }

  Divergence tv() const {
    if (identical_ || singular(p_, q_)) return {identical_ ? 0.0 : 1.0};
    const double own = matching_ ? p_.family.total_variation(p_.parameters, q_.parameters) : kNaN;
    if (!std::isnan(own)) return {own};
    return univariate() ? Divergence{univariate_tv(p_, q_)} : vector_tv(p_, q_, options_);
  }

  Divergence hellinger() const {
    const auto [log, error] = log_overlap(0.5);
    const double distance = std::sqrt(0 - std::expm1(log));
    return {distance, error == 0 ? 0 : error * std::exp(log) / (2 * distance)};
  }

  Divergence renyi(double alpha) const {
    if (!std::isfinite(alpha) || alpha <= 0)
      refuse("alpha must be positive and finite, not {}", alpha);
    if (alpha == 1) return kl();
    const auto [log, error] = log_overlap(alpha);
    if (error > 0.1) throw NoAnswerError("the two overlap too little for Monte Carlo to measure");
    return {0 + (log / (alpha - 1)), error / std::abs(alpha - 1)};
  }

 private:
  [[nodiscard]] bool univariate() const { return p_.family.facts().univariate(); }

  /// On an interval, angles are numbers on a line, where those a turn apart would not meet.
  void check_one_turn() const {
    const double span = std::max(p_.support().upper, q_.support().upper) -
                        std::min(p_.support().lower, q_.support().lower);
    if (span > 2 * kPi * (1 + 1e-12))
      throw NoAnswerError(
          "one is on an interval, and their angles together span more than one turn");
  }

  /// Natural parameters cancel far from the origin.
  void move_to_origin(std::size_t k) {
    moved_ = {p_.parameters.values(), q_.parameters.values()};
    for (std::size_t j = 0; j < moved_[0][k].size(); ++j)
      moved_[1][k][j] -= std::exchange(moved_[0][k][j], 0);
    p_.parameters = moved_[0];
    q_.parameters = moved_[1];
  }

  [[nodiscard]] Divergence kl(const Law& p, const Law& q) const {
    if (identical_ || singular(p, q)) return {identical_ ? 0 : kInfinity};
    const double own = matching_ ? p.family.divergence(p.parameters, q.parameters) : kNaN;
    if (!std::isnan(own)) return {std::max(own, 0.0)};
    return univariate() ? Divergence{univariate_kl(p, q)} : vector_kl(p, q, options_);
  }

  [[nodiscard]] Divergence log_overlap(double alpha) const {
    if (identical_ || singular(p_, q_))
      return {identical_ ? 0 : alpha < 1 ? -kInfinity : kInfinity};
    if (matching_ && p_.family.facts().exponential) {
      const double forward = kl().value;
      const double backward = kl(q_, p_).value;
      if (alpha > 1 && std::isinf(forward)) return {kInfinity};
      // So near that no double may lie between them. The two KLs are the slopes at 0 and 1.
      if (std::max(1.0, alpha) * std::abs(forward - backward) < 1e-7 * forward &&
          alpha * alpha * forward < 1e-14) {
        return {alpha * (alpha - 1) * ((alpha * forward) + ((1 - alpha) * backward))};
      }
      const double own = p_.family.log_overlap(p_.parameters, q_.parameters, alpha);
      if (!std::isnan(own)) return {own};
    }
    if (matching_ && p_.family.facts().space == Space::kCircle)
      throw NoAnswerError("the angles are too large for doubles to tell the two apart");
    if (univariate()) return {univariate_log_overlap(p_, q_, alpha)};
    return alpha > 1 && std::isinf(kl().value) ? Divergence{kInfinity}
                                               : vector_log_overlap(p_, q_, alpha, options_);
  }

  Law p_;
  Law q_;
  const DivergenceOptions& options_;
  std::array<Values, 2> moved_;
  bool matching_;
  bool identical_;
};

}  // namespace

Summand kl_term(double log_p, double log_q) {
  const double d = log_p - log_q;
  if (log_p == -kInfinity) return {log_q, 1};
  return d > -1 ? Summand{log_p, exp_excess(-d)} : Summand{log_q, 1 - (std::exp(d) * (1 - d))};
}

Summand overlap_term(double log_p, double log_q, double alpha) {
  if (log_p > log_q) return overlap_term(log_q, log_p, 1 - alpha);
  const double d = log_p - log_q;
  if (log_q == -kInfinity) return {log_q, 0};
  if (alpha * d > 50) return {log_q + (alpha * d), 1};
  return {log_q, std::abs(d > -1 ? (alpha * exp_excess(d)) - exp_excess(alpha * d)
                                 : (alpha * std::expm1(d)) - std::expm1(alpha * d))};
}

Divergence divergence(Measure measure, const Distribution& p, const Distribution& q,
                      const DivergenceOptions& options) {
  const Pair pair(p, q, options);
  if (measure == Measure::kTv) return pair.tv();
  if (measure == Measure::kHellinger) return pair.hellinger();
  if (measure == Measure::kRenyi) return pair.renyi(options.alpha);
  Divergence result = pair.kl();
  if (measure == Measure::kCrossEntropy && std::isfinite(result.value))
    result.value += p.entropy()[0];
  return result;
}

Divergences compare(const Distribution& p, const Distribution& q, std::optional<double> alpha,
                    DivergenceOptions options) {
  Divergences all;
  const auto add = [&](const char* name, Measure measure, const Distribution& first,
                       const Distribution& second) {
    try {
      all.measures.emplace_back(name, divergence(measure, first, second, options));
    } catch (const NoAnswerError& error) {
      all.measures.emplace_back(name, Divergence{kNaN});
      all.warnings.push_back({"no_answer", compose("{}: {}", name, error.what())});
    }
  };
  add("kl", Measure::kKl, p, q);
  add("reverse_kl", Measure::kKl, q, p);
  add("cross_entropy", Measure::kCrossEntropy, p, q);
  add("tv", Measure::kTv, p, q);
  add("hellinger", Measure::kHellinger, p, q);
  if (alpha) {
    options.alpha = *alpha;
    add("renyi", Measure::kRenyi, p, q);
  }
  if (singular(p.state().law(), q.state().law())) {
    all.warnings.push_back(
        {"singular", compose("{} lies on a set to which {} gives no probability, or the other way "
                             "round, so they are as far apart as can be",
                             p.family().name(), q.family().name())});
  }
  return all;
}

}  // namespace expfam
