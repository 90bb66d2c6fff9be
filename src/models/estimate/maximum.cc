#include "models/estimate/maximum.h"

#include <algorithm>
#include <cmath>

#include "base/buffer.h"
#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "families/chart.h"
#include "families/domains.h"
#include "families/law.h"
#include "families/sample.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "simd/special.h"

namespace expfam {
namespace {

/// Starts are compared on this many points, and this many are followed to their peaks.
constexpr std::size_t kScreened = 2000;
constexpr std::size_t kMostStarts = 5;

const Parameter* boundary_of(const FamilyFacts& facts, const Values& values,
                             const std::vector<bool>& held) {
  for (std::size_t k = 0; k < held.size(); ++k) {
    const Domain domain = facts.parameters[k].domain;
    const bool chance = domain == Domain::kChance || domain == Domain::kPositiveChance;
    const bool floored = chance || domain == Domain::kPositive || domain == Domain::kNonNegative ||
                         domain == Domain::kChances;
    if (!held[k] &&
        ((floored && std::ranges::count(values[k], 0) > 0) || (chance && values[k][0] == 1)))
      return &facts.parameters[k];
  }
  return nullptr;
}

/// A ratio of sums may miss the end of a chance's range by their rounding.
void tidy_chances(const FamilyFacts& facts, Values& values) {
  for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
    const Domain domain = facts.parameters[k].domain;
    if (domain != Domain::kChance && domain != Domain::kChances) continue;
    for (double& chance : values[k]) chance = chance < kSmallest ? 0 : chance > 1 ? 1 : chance;
  }
}

class Maximiser {
 public:
  Maximiser(const Family& family, const Sample& sample, Values values,
            const std::vector<bool>& held, const Control& control, const Totals* totals = nullptr)
      : family_(family),
        totals_(totals),
        facts_(family.facts()),
        sample_(sample),
        control_(control),
        given_(std::move(values)),
        held_(held),
        unsearched_(held) {
    for (std::size_t k = 0; k < held.size(); ++k)
      unsearched_[k] = held[k] || facts_.parameters[k].role == Role::kEdge;
  }

  Likeliest run() {
    if (degrees_of_freedom(facts_, given_, held_) == 0) return finish(given_, {});
    if (!facts_.exponential) return search(best_start(), from_all());
    Values values = usable(family_.starts(sample_, given_)[0]);
    if (degrees_of_freedom(facts_, values, unsearched_) == 0) return finish(std::move(values), {});

    Values reference = values;
    if (const std::string problem = complete(family_, reference); !problem.empty()) fail(problem);
    return from_summary(totals_ != nullptr ? totals_->summarise(family_, reference)
                                           : summarise(family_, reference, sample_, control_),
                        std::move(values));
  }

  /// With no sample, it finds no standard errors.
  Likeliest from_summary(const Summary& summary, Values values) {
    Values best = values;
    if (!family_.match(summary, held_, best)) {
      return search(std::move(values),
                    fixed_known() ? canonical_loss(family_, summary.mean) : from_all());
    }
    tidy_chances(facts_, best);
    Values start = best;
    const bool constrained = restore_held(start);
    const std::string problem = complete(family_, best, true);
    if (!constrained && fixed_known()) {
      if (!problem.empty()) fail(problem);
      if (sample_.size == 0) return {std::move(best)};
      const bool inside = boundary_of(facts_, best, unsearched_) == nullptr ||
                          facts_.parameters.back().domain == Domain::kChances;
      Values deviations = inside ? inverse_information(family_, best, unsearched_) : Values();
      return finish(std::move(best), std::move(deviations));
    }
    // The best location is the same whatever the spread is held at.
    if (facts_.parameters[0].role == Role::kLocation && held_ == std::vector{false, true} &&
        (facts_.gap == Gap::kSquare || facts_.gap == Gap::kProducts)) {
      return finish(start,
                    sample_.size > 0 ? inverse_information(family_, start, held_) : Values());
    }
    // Equal points, whose spread is held: the best member's other parameters stand.
    if (sample_.size == 0 && !problem.empty()) return finish(std::move(start), {});
    for (std::size_t k = 0; k < held_.size(); ++k) {
      if (!mend(facts_.parameters[k].domain, start[k]).empty()) start[k] = values[k];
    }
    // The log-likelihood is that of the best member, less the divergence from it.
    const Loss from_best{[&](const Parameters& p) { return family_.divergence(best, p); }};
    return search(std::move(start), problem.empty() && fixed_known() ? from_best : from_all());
  }

 private:
  [[nodiscard]] bool fixed_known() const {
    for (std::size_t k = 0; k < held_.size(); ++k) {
      if (facts_.parameters[k].role == Role::kFixed && !held_[k]) return false;
    }
    return true;
  }

  /// Drops the family's own entries too. Returns whether that changed a parameter.
  bool restore_held(Values& values) const {
    values.resize(held_.size());
    bool changed = false;
    for (std::size_t k = 0; k < held_.size(); ++k) {
      if (held_[k]) changed |= std::exchange(values[k], given_[k]) != given_[k];
    }
    return changed;
  }

  /// A start with the held parameters, and with some value in place of any that it lacks.
  [[nodiscard]] Values usable(Values start) const {
    restore_held(start);
    for (std::size_t k = 0; k < held_.size(); ++k) {
      if (!mend(facts_.parameters[k].domain, start[k]).empty()) start[k] = given_[k];
    }
    return start;
  }

  [[nodiscard]] Loss from_points(const Sample& sample) const {
    return {[this, sample, weight = total_weight(sample)](const Parameters& p) {
      return -log_likelihood(family_, p, sample, control_) / weight;
    }};
  }

  [[nodiscard]] Loss from_all() const {
    if (totals_ == nullptr) return from_points(sample_);
    return {[this, weight = total_weight(sample_)](const Parameters& p) {
      return -totals_->log_likelihood(family_, p) / weight;
    }};
  }

  /// The highest peak that the most promising starts lead to, on some of the points.
  [[nodiscard]] Values best_start() const {
    check_size();
    const std::size_t stride = sample_.weights == nullptr ? divide_up(sample_.size, kScreened) : 1;
    Vector points;
    for (std::size_t i = 0; i < sample_.size; i += stride)
      append(points, {sample_.part(i, 1).points, sample_.width});
    const Sample some{points.data(), points.size() / sample_.width, sample_.width, sample_.weights};
    const Loss loss = from_points(some);
    const auto height = [&](Values values) {
      const double value = complete(family_, values).empty() ? -loss.value(values) : kNaN;
      return std::isfinite(value) ? value : -kInfinity;
    };
    std::vector<std::pair<double, Values>> starts;
    for (const Values& start : family_.starts(some, given_))
      starts.emplace_back(height(usable(start)), usable(start));
    std::ranges::stable_sort(starts, std::greater(), &std::pair<double, Values>::first);
    // A location may have a peak at each cluster of points.
    const bool located =
        std::ranges::count(facts_.parameters, Role::kLocation, &Parameter::role) > 0;
    std::pair best{-kInfinity, starts[0].second};
    for (std::size_t k = 0; located && k < std::min(kMostStarts, starts.size()); ++k) {
      Values& values = starts[k].second;
      if (!minimise_loss(family_, values, unsearched_, loss).empty() && height(values) > best.first)
        best = {height(values), values};
    }
    return best.second;
  }

  void check_size() const {
    const std::size_t size = degrees_of_freedom(facts_, given_, unsearched_);
    if (size > kMostSearched)
      refuse("this fit of {} needs a search over {} numbers; the limit is {}", family_.name(), size,
             kMostSearched);
  }

  Likeliest search(Values values, const Loss& loss) {
    check_size();
    if (Values first = values;
        !complete(family_, first).empty() || boundary_of(facts_, values, unsearched_) != nullptr)
      fail("");
    const Values start = values;
    Values deviations = minimise_loss(family_, values, unsearched_, loss);
    if (!deviations.empty()) return finish(std::move(values), std::move(deviations));

    std::size_t farthest = 0;
    double distance = 0;
    for (std::size_t k = 0; k < held_.size(); ++k) {
      const double moved =
          facts_.parameters[k].domain == Domain::kReal ? 0 : std::log(values[k][0] / start[k][0]);
      if (std::abs(moved) > std::abs(distance)) std::tie(farthest, distance) = std::pair(k, moved);
    }
    if (distance < 0 && facts_.parameters[farthest].domain == Domain::kNonNegative) {
      values[farthest] = {0};
      return finish(std::move(values), {});
    }
    if (distance >= 0 && !facts_.limit.empty())
      fail(compose("the likelihood rises towards that of {}, its limit", facts_.limit));
    if (std::abs(distance) < 3)
      fail("the likelihood is too flat or too rough for the search to converge");
    fail(compose("the likelihood does not fall as {} {}", facts_.parameters[farthest].name,
                 distance < 0 ? "shrinks" : "grows"));
  }

  Likeliest finish(Values values, Values deviations) const {
    values.resize(held_.size());
    if (const std::string problem = complete(family_, values, true); !problem.empty())
      fail(problem);
    deviations.resize(held_.size());
    for (std::size_t k = 0; k < held_.size(); ++k)
      deviations[k].resize(unsearched_[k] ? 0 : values[k].size(), kNaN);
    const Parameter* boundary = boundary_of(facts_, values, held_);
    return {std::move(values), std::move(deviations), boundary};
  }

  [[noreturn]] void fail(const std::string& problem) const {
    const double* end = sample_.points + (sample_.size * sample_.width);
    if (sample_.size > 0 && std::equal(sample_.points + sample_.width, end, sample_.points)) {
      throw NoAnswerError(sample_.width == 1 ? compose("every value is {}", sample_.points[0])
                                             : "every row is the same");
    }
    if (problem.ends_with("positive definite"))
      throw NoAnswerError(
          "a column is constant or follows from the others, or the rows are too few");
    if (problem.starts_with("the likelihood")) throw NoAnswerError(problem);
    throw NoAnswerError(
        "the values are too alike, or too large or small, for its parameters to be found");
  }

  const Family& family_;
  const Totals* totals_;
  const FamilyFacts& facts_;
  const Sample& sample_;
  const Control& control_;
  Values given_;
  const std::vector<bool>& held_;
  std::vector<bool> unsearched_;
};

}  // namespace

Likeliest maximise(const Family& family, const Sample& sample, Values values,
                   const std::vector<bool>& held, const Control& control, const Totals* totals) {
  return Maximiser(family, sample, std::move(values), held, control, totals).run();
}

Values maximise(const Family& family, const Summary& summary, Values values,
                const std::vector<bool>& held) try {
  values.resize(held.size());
  return Maximiser(family, {}, values, held, {}).from_summary(summary, values).values;
} catch (const NoAnswerError&) {
  return {};
}

Values inverse_information(const Family& family, const Values& values,
                           const std::vector<bool>& held) {
  Values stated = family.sampling_variance(values, held);
  std::ranges::for_each(stated, sqrt_each);
  if (!stated.empty() || degrees_of_freedom(family.facts(), values, held) > kMostSearched)
    return stated;
  Values copy = values;
  if (!std::isnan(family.divergence(values, values))) {  // it has a form that does not cancel
    return inverse_curvature(family, values, held,
                             {[&](const Parameters& q) { return family.divergence(values, q); }});
  }
  return minimise_loss(family, copy, held, canonical_loss(family, family.expectation(values)));
}

}  // namespace expfam
