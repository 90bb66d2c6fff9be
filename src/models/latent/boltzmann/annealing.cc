#include "models/latent/boltzmann/annealing.h"

#include <cmath>

#include "base/constants.h"
#include "base/parallel.h"
#include "families/sample.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/latent/rows.h"

namespace expfam {
namespace {

/// Of a group, which one thread moves together.
constexpr std::size_t kChains = 96;
constexpr std::size_t kStages = 20;
/// Of each stage in a first run, which only shapes the schedule.
constexpr std::size_t kPilotSteps = 10;
constexpr std::size_t kAtOnce = 20;
/// Of the log-weights. With log-normal weights, that is precise enough with a margin.
constexpr double kWantedVariance = 0.7;
/// Of the steps times the couplings: about 20 seconds.
constexpr double kMostWork = 2e9;
constexpr double kMostSteps = 50'000;
constexpr std::size_t kSweepsBetweenDraws = 20;

/// At the heat b, a visible state's log-weight is 1 - b times that of the base, plus that of the
/// machine with all its parameters times b.
class Chains {
 public:
  Chains(const Machine& machine, const Vector& base, Dice dice)
      : visible(base.size(), kChains),
        machine_(machine),
        base_(base),
        dice_(std::move(dice)),
        odds_(machine.couplings.columns(), kChains) {
    fill_cases(base, kChains, visible);
    draw_bits(runs_of(visible, kChains), 1, dice_.roll(base.size() * kChains));
  }

  void heat(double from, double to) {
    machine_.excite(visible, kChains, odds_);
    if (to > from) {
      machine_.add_energy(visible, odds_, kChains, to - from, logs.data());
      add_transposed_product({base_.size(), visible[0], kChains, visible.stride()},
                             scaled(from - to, base_).data(), logs.data());
    }
    if (!machine_.restricted()) return sweep_units(to);
    if (to > from) {
      add_softplus(runs_of(odds_, kChains), to, 1, logs.data());
      add_softplus(runs_of(odds_, kChains), from, -1, logs.data());
    }
    draw_bits(runs_of(odds_, kChains), to, dice_.roll(odds_.rows() * kChains));
    machine_.recall(odds_, kChains, visible);
    for (std::size_t j = 0; j < base_.size(); ++j) draw_unit(j, visible[j], to);
  }

  Matrix visible;
  /// Of the importance weights.
  Vector logs = Vector(kChains);

 private:
  void sweep_units(double heat) {
    for (std::size_t j = 0; j < base_.size(); ++j) {
      std::fill_n(odds_[j], kChains, machine_.fields[j]);
      add_transposed_product({base_.size(), visible[0], kChains, visible.stride()},
                             machine_.couplings[j], odds_[j]);
      draw_unit(j, odds_[j], heat);
      std::copy_n(odds_[j], kChains, visible[j]);
    }
  }

  /// In place of its log-odds in the machine.
  void draw_unit(std::size_t j, double* odds, double heat) {
    add_scaled(base_[j] * (1 - heat) / heat, {kOnes.data(), kChains}, odds);
    draw_bits({odds, 1, 0, kChains}, heat, dice_.roll(kChains));
  }

  const Machine& machine_;
  const Vector& base_;
  Dice dice_;

  Matrix odds_;
};

Vector log_odds(Vector means) {
  for (double& mean : means) mean = std::log(mean / (1 - mean));
  return means;
}

/// The heats at the ends of some stages, which all take as many steps.
struct Schedule {
  [[nodiscard]] double heat(std::size_t stage, std::size_t step) const {
    return std::lerp(ends[stage], ends[stage + 1], double(step) / double(each));
  }

  /// The variance of the log-weights is least if each stage adds the same to it. Takes what they
  /// added, and gives the share of that which would be left.
  double balance(Vector variances) {
    const double before = sum_of(variances);
    for (double& length : variances)
      length = std::sqrt(length + (0.01 * before / kStages) + kSmallest);
    const double total = sum_of(variances);
    const Vector old = ends;
    double passed = 0;
    for (std::size_t k = 1, stage = 0; k < kStages; ++k) {
      const double wanted = total * double(k) / kStages;
      while (passed + variances[stage] < wanted) passed += variances[stage++];
      ends[k] = std::lerp(old[stage], old[stage + 1], (wanted - passed) / variances[stage]);
    }
    return total * total / kStages / before;
  }

  std::size_t each;
  Vector ends = for_entries(1, kStages + 1, [](auto, auto k) { return double(k) / kStages; });
};

double variance_of(const Vector& values) {
  return mean_and_variance({values.data(), values.size()}).variance;
}

Vector logs_of(const std::vector<Chains>& groups) {
  Vector logs;
  for (const Chains& chains : groups) append(logs, chains.logs);
  return logs;
}

/// `variances` gets that of what each stage adds to the log-weights.
std::vector<Chains> anneal(const Machine& machine, const Vector& base, std::size_t groups,
                           const Schedule& schedule, std::uint64_t seed, const Control& control,
                           Vector& variances) {
  std::vector<Chains> all;
  for (std::size_t group = 0; group < groups; ++group)
    all.emplace_back(machine, base, Dice(seed, group, std::uint32_t(schedule.each)));
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    Vector added = scaled(-1, logs_of(all));
    for (std::size_t first = 0; first < schedule.each; first += kAtOnce) {
      check_in(control, {"annealing", (stage * schedule.each) + first, kStages * schedule.each});
      for_each_chunk(quietly(control, control.threads), "", groups, [&](std::size_t group, auto) {
        for (std::size_t step = first; step < std::min(schedule.each, first + kAtOnce); ++step)
          all[group].heat(schedule.heat(stage, step), schedule.heat(stage, step + 1));
      });
    }
    add_scaled(1, logs_of(all), added.data());
    variances.push_back(variance_of(added));
  }
  return all;
}

/// Relative to the largest, whose logarithm it gives.
double weights_of(const std::vector<Chains>& groups, Vector& weights) {
  weights = logs_of(groups);
  const double top = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - top);
  return top;
}

}  // namespace

LogPartition annealed_log_partition(const Machine& machine, const Vector& means, std::uint64_t seed,
                                    const Control& control) {
  const Vector base = log_odds(means);
  double of_base = kLogTwo * double(machine.hidden_fields.size());
  for (const double mean : means) of_base -= std::log1p(-mean);
  const double couplings = double(base.size() * machine.couplings.columns());
  const double most =
      std::max(std::min(kMostSteps, kMostWork / couplings) / kStages, 2.0 * kPilotSteps);
  for (Schedule schedule{kPilotSteps};;) {
    Vector variances;
    const std::vector<Chains> groups = anneal(machine, base, 2, schedule, seed, control, variances);
    Vector weights;
    const double top = weights_of(groups, weights);
    const double mean = sum_of(weights) / double(weights.size());
    const double error = std::sqrt(variance_of(weights) / double(weights.size() - 1)) / mean;
    const auto each = double(schedule.each);
    if (schedule.each > kPilotSteps && (error <= kPreciseEnough || 1.5 * each > most))
      return {of_base + top + std::log(mean), error};
    const double expected = variance_of(logs_of(groups)) * schedule.balance(variances);
    schedule.each = std::size_t(std::min(each * std::fmax(expected / kWantedVariance, 2.0), most));
  }
}

void draw_by_annealing(const Machine& machine, const Vector& means, std::uint64_t seed,
                       const Control& control, std::span<double> out) {
  const std::size_t d = means.size();
  const std::size_t rows = out.size() / d;
  const Vector base = log_odds(means);
  Vector variances;
  std::vector<Chains> groups =
      anneal(machine, base, std::clamp<std::size_t>(divide_up(rows, kChains), 2, 10),
             {5 * kPilotSteps}, seed, control, variances);
  Vector ends;
  weights_of(groups, ends);
  std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
  Vector states(ends.size() * d);
  for (std::size_t g = 0; g < groups.size(); ++g)
    store_cases(groups[g].visible, kChains, &states[g * kChains * d]);
  Dice dice(seed, 0, 0);
  for (Chains& chains : groups) {
    Vector chosen;
    for (const double u : std::span(dice.roll(kChains), kChains))
      append(chosen,
             {&states[(std::ranges::lower_bound(ends, u * ends.back()) - ends.begin()) * d], d});
    load_cases(chosen.data(), kChains, chains.visible);
  }
  for (std::size_t done = 0; done < rows; done += ends.size()) {
    check_in(control, {"drawing", done, rows});
    for_each_chunk(
        quietly(control, control.threads), "", groups.size(), [&](std::size_t group, auto) {
          const std::size_t first = done + (group * kChains);
          if (first >= rows) return;
          for (std::size_t sweep = 0; sweep < kSweepsBetweenDraws; ++sweep)
            groups[group].heat(1, 1);
          store_cases(groups[group].visible, std::min(kChains, rows - first), &out[first * d]);
        });
  }
}

}  // namespace expfam
