// How the maximum-likelihood estimate behaves, by repeated sampling.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/buffer.h"
#include "base/parallel.h"
#include "base/text.h"
#include "distribution/pair.h"
#include "distribution/state.h"
#include "expfam/estimate.h"
#include "families/chart.h"
#include "families/sample.h"
#include "families/vector/parts.h"
#include "models/estimate/candidate.h"
#include "models/estimate/maximum.h"

namespace expfam {
namespace {

/// The numbers in one sample, and the estimates kept for one sample size.
constexpr double kMostNumbers = 1e8;
/// For the information of a vector family that has no formula for it.
constexpr std::size_t kInformationDraws = 200'000;

/// One number among the parameters.
struct Target {
  std::size_t parameter;
  std::size_t entry;
  std::string name;
};

class Simulator {
 public:
  Simulator(const Distribution& distribution, const SimulateOptions& options)
      : law_(single_law(distribution, "simulate")),
        facts_(law_.family.facts()),
        options_(options),
        result_{distribution, options, {}, {}},
        dimension_(distribution.state().dimension),
        start_(typical(facts_, dimension_)) {
    if (distribution.bounds()) refuse("simulate cannot estimate a distribution on an interval");
    for (std::size_t k = 0; k < facts_.parameters.size(); ++k) {
      held_.push_back(facts_.parameters[k].role >= Role::kFixed);
      if (held_[k]) start_[k] = distribution.state().values[k];
      if (!held_[k]) add_targets(k);
    }
    check_options();
  }

  Simulation run() {
    const Values bound = cramer_rao();
    std::uint64_t first = 0;
    for (const std::size_t n : options_.n) {
      study(n, first, bound);
      first += n * options_.replicates;
    }
    return std::move(result_);
  }

 private:
  void add_targets(std::size_t k) {
    const Parameter& parameter = facts_.parameters[k];
    const std::size_t rank = rank_of(parameter.domain);
    for (std::size_t j = 0; j < law_.parameters[k].size; ++j) {
      if (rank == 2 && j / dimension_ > j % dimension_) continue;
      const std::string place = rank == 0   ? ""
                                : rank == 1 ? compose("[{}]", j)
                                            : compose("[{}][{}]", j / dimension_, j % dimension_);
      targets_.push_back({k, j, parameter.name + place});
    }
  }

  void check_options() const {
    if (options_.n.empty()) refuse("n needs at least one sample size");
    for (const std::size_t n : options_.n) {
      const double most = std::floor(kMostNumbers / double(law_.width()));
      if (n == 0 || double(n) > most) refuse("n must be from 1 to {:.0f}, not {}", most, n);
    }
    const double most = std::floor(kMostNumbers / 2 / double(targets_.size()));
    if (options_.replicates < 2 || double(options_.replicates) > most)
      refuse("replicates must be from 2 to {:.0f}, not {}", most, options_.replicates);
    check_level(options_.level);
  }

  /// Its roots, for one point. The information is the curvature of the divergence from the truth.
  Values cramer_rao() {
    const Values truth = law_.parameters.values();
    Values bound;
    if (facts_.exponential) {
      bound = inverse_information(law_.family, truth, held_);
    } else if (facts_.univariate()) {
      bound = inverse_curvature(law_.family, truth, held_, {[&](const Parameters& q) {
                                  return univariate_kl(law_, {law_.family, q});
                                }});
    } else {
      Vector points(kInformationDraws * law_.width());
      law_.draw({options_.seed, 1ULL << 62}, points);
      try {
        bound = maximise(law_.family, {points.data(), kInformationDraws, law_.width()}, start_,
                         held_, options_.control)
                    .deviations;
      } catch (const NoAnswerError&) {  // NOLINT(bugprone-empty-catch): the warning below follows
      }
      result_.warnings.push_back(
          {"monte_carlo",
           compose("the Cramer-Rao bound is that of a fit to {} draws", kInformationDraws)});
    }
    if (bound.empty())
      result_.warnings.push_back(
          {"no_bound",
           "the information is singular or too large to invert, so there is no Cramer-Rao bound"});
    return bound;
  }

  /// Leaves NaN for a sample that has no maximum.
  void replicate(std::size_t n, std::uint64_t first, Vector& points, double* errors, double* scores,
                 std::size_t stride) {
    law_.draw({options_.seed, first}, points);
    Sample sample{points.data(), n, law_.width()};
    std::optional<Tally> tally;
    if (facts_.discrete() && facts_.univariate()) sample = tally.emplace(sample).sample();
    try {
      const Likeliest maximum =
          maximise(law_.family, sample, start_, held_, quietly(options_.control, 1));
      for (std::size_t t = 0; t < targets_.size(); ++t) {
        const auto& [k, j, name] = targets_[t];
        double error = maximum.values[k][j] - law_.parameters[k][j];
        if (facts_.space == Space::kCircle && k == 0) error = std::remainder(error, 2 * kPi);
        errors[t * stride] = error;
        scores[t * stride] = error == 0 ? 0 : error * std::sqrt(n) / maximum.deviations[k][j];
      }
    } catch (const NoAnswerError&) {
      if (!std::isfinite(log_likelihood(law_.family, law_.parameters, sample, {.threads = 1})))
        ++rounded_;
    }
  }

  void study(std::size_t n, std::uint64_t first, const Values& bound) {
    const std::size_t replicates = options_.replicates;
    Vector errors(targets_.size() * replicates, kNaN);
    Vector scores = errors;
    const std::size_t chunk = divide_up(10'000, n + 100);
    for_each_chunk(
        options_.control, "simulating", divide_up(replicates, chunk), [&](std::size_t k, auto) {
          Vector points(n * law_.width());
          for (std::size_t r = k * chunk; r < std::min(replicates, (k + 1) * chunk); ++r) {
            replicate(n, first + (r * n), points, &errors[r], &scores[r], replicates);
          }
        });
    for (std::size_t t = 0; t < targets_.size(); ++t) {
      const auto& [k, j, name] = targets_[t];
      Behaviour row{.n = n,
                    .parameter = name,
                    .truth = law_.parameters[k][j],
                    .cramer_rao = bound.empty() ? kNaN : bound[k][j] * bound[k][j] / double(n)};
      summarise(row, std::span(errors).subspan(t * replicates, replicates),
                std::span(scores).subspan(t * replicates, replicates));
      result_.results.push_back(row);
    }
    const std::size_t rounded = rounded_.exchange(0);
    if (rounded > 0) {
      result_.warnings.push_back(
          {"rounded", compose("{} of {} samples of size {} have a draw that rounds to an end of "
                              "the support, and are left out",
                              rounded, replicates, n)});
    }
    if (const std::size_t failures = result_.results.back().failures; failures > 0) {
      result_.warnings.push_back(
          {"no_maximum", compose("{} of {} samples of size {} have no finite maximum; they count "
                                 "only against the coverage",
                                 failures, replicates, n)});
    }
  }

  void summarise(Behaviour& row, std::span<const double> all_errors,
                 std::span<const double> scores) const {
    const Law normal{parts().normal, {kZero, kOne}};
    const double reach = normal(Function::kIsf, (1 - options_.level) / 2);
    row.coverage =
        double(std::ranges::count_if(scores, [&](double z) { return std::abs(z) <= reach; })) /
        double(scores.size() - rounded_);
    Vector errors;
    std::ranges::copy_if(all_errors, std::back_inserter(errors),
                         [](double error) { return !std::isnan(error); });
    row.failures = all_errors.size() - errors.size() - rounded_;
    const auto count = double(errors.size());
    const auto [mean, variance] = mean_and_variance({errors.data(), errors.size()});
    row.bias = mean;
    row.variance = variance;
    row.risk = variance + (mean * mean);
    row.bias_std_error = std::sqrt(variance / (count - 1));

    std::ranges::sort(errors);
    Vector levels = scaled(1 / std::sqrt(row.cramer_rao), errors);
    normal.evaluate(Function::kCdf, levels.data(), levels);
    row.normal_distance = row.cramer_rao > 0 && count > 0 ? 0 : kNaN;
    for (std::size_t i = 0; i < levels.size() && row.cramer_rao > 0; ++i) {
      row.normal_distance = std::max({row.normal_distance, levels[i] - (double(i) / count),
                                      (double(i + 1) / count) - levels[i]});
    }
  }

  static constexpr double kZero = 0;
  static constexpr double kOne = 1;

  Law law_;
  const FamilyFacts& facts_;
  const SimulateOptions& options_;
  Simulation result_;
  std::size_t dimension_;
  Values start_;
  std::vector<bool> held_;
  std::vector<Target> targets_;
  /// The samples of this size that doubles could not hold.
  std::atomic<std::size_t> rounded_ = 0;
};

}  // namespace

Simulation simulate(const Distribution& distribution, const SimulateOptions& options) {
  return Simulator(distribution, options).run();
}

}  // namespace expfam
