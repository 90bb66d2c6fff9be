// From binary rows to a Boltzmann machine, with its likelihood.

#include <cmath>

#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "families/law.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/latent/boltzmann/annealing.h"
#include "models/latent/boltzmann/engine.h"
#include "models/latent/boltzmann/training.h"

namespace expfam {
namespace {

constexpr std::size_t kMostJoined = 1000;
constexpr std::size_t kMostCouplings = 10'000'000;
constexpr std::size_t kMostEpochs = 1'000'000;
constexpr const char* kRemedy = "For finite ones, give lambda, such as 0.001";

std::string choose_method(std::size_t d, const BoltzmannOptions& options) {
  if (!(options.lambda >= 0 && options.lambda < kInfinity))
    refuse("lambda must be finite and at least 0, not {}", options.lambda);
  if (options.hidden > 0) {
    if (!options.method.empty() && options.method != "pcd")
      refuse("with hidden units the method is pcd, not {}", quote(options.method));
    if (options.hidden > kMostCouplings / d)
      refuse("{} hidden units on {} pass the limit of {} couplings", options.hidden,
             count_of(d, "column"), kMostCouplings);
    if (options.epochs > kMostEpochs)
      refuse("the limit is {} epochs, not {}", kMostEpochs, options.epochs);
    return "pcd";
  }
  if (options.epochs > 0) refuse("epochs are for a machine with hidden units");
  if (d > kMostJoined)
    refuse("without hidden units the limit is {} columns, not {}", kMostJoined, d);
  if (options.method.empty()) return d <= kMostEnumerated ? "exact" : "pseudo";
  check_choice("method", options.method, {"exact", "pseudo"});
  if (options.method == "exact" && d > kMostEnumerated)
    refuse("the exact likelihood enumerates the states of up to {} columns, not {}",
           kMostEnumerated, d);
  return options.method;
}

/// The means of x[i] x[j]. They are counts over n, so rounding can be undone.
Vector moments_of(const PointFrame& frame, double n, const Control& control) {
  Vector moments = products_about(frame, Vector(frame.columns.size()), control);
  for (double& moment : moments) moment = std::round(n * moment) / n;
  return moments;
}

/// In words, a pair of cells that no row has; or else nothing.
std::string absent_pair(const PointFrame& frame, const Vector& moments, double n) {
  const std::size_t d = frame.columns.size();
  const auto spell = [&](std::size_t j, std::size_t bit) {
    const Coordinate& column = frame.columns[j];
    return compose("{} = {}", quote(column.name),
                   column.levels.empty() ? std::to_string(bit) : quote(column.levels[bit]));
  };
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = i + 1; j < d; ++j) {
      const auto [first, second, both] =
          std::array{moments[i * (d + 1)], moments[j * (d + 1)], moments[(i * d) + j]};
      const std::array cells{1 - first - second + both, second - both, first - both, both};
      for (std::size_t k = 0; k < cells.size(); ++k) {
        if (n * cells[k] < 0.5)
          return compose("no row has {} with {}", spell(i, k / 2), spell(j, k % 2));
      }
    }
  }
  return {};
}

Trained train_pairs(PointFrame& frame, const Vector& moments, BoltzmannMachine& fit,
                    const Control& control) {
  const std::string absent = fit.lambda > 0 ? "" : absent_pair(frame, moments, fit.n);
  if (fit.method == "exact") {
    Trained trained = train_exactly(moments, fit.lambda, control);
    if (trained.unbounded.empty()) return trained;
    fit.warnings.push_back(
        {"boundary",
         compose("{}, so {} no finite maximum. The likelihood and predictions are their limits. {}",
                 absent.empty() ? "some combinations of the columns never occur" : absent,
                 count_of(trained.unbounded.size(), "parameter") +
                     (trained.unbounded.size() == 1 ? " has" : " have"),
                 kRemedy)});
    return trained;
  }
  if (!absent.empty())
    throw NoAnswerError(compose("{}, so the best couplings are infinite. {}", absent, kRemedy));
  frame.join(control);
  const std::optional<OwnRows> distinct = distinct_rows(frame.sample());
  Trained trained = train_by_pseudo_likelihood(distinct ? distinct->sample() : frame.sample(),
                                               fit.means, fit.lambda, control);
  if (trained.unbounded.empty()) return trained;
  throw NoAnswerError(
      compose("the pseudo-likelihood does not converge: the other columns seem to predict {} "
              "perfectly in some rows, so the best couplings are infinite. {}",
              quote(frame.columns[trained.unbounded[0].first].name),
              fit.lambda > 0 ? "Raise lambda" : kRemedy));
}

/// The sum of the rows' log-weights.
double total_log_weight(const Machine& machine, const Sample& rows, const Control& control) {
  Vector sums(divide_up(rows.size, kBlock));
  for_each_chunk(control, "summing", sums.size(), [&](std::size_t k, auto) {
    const Sample block = rows.part(k * kBlock, std::min(kBlock, rows.size - (k * kBlock)));
    Matrix x(rows.width, block.size);
    Matrix odds(machine.couplings.columns(), block.size);
    Block logs;
    load_cases(block.points, block.size, x);
    machine.log_weights(x, block.size, odds, logs.data());
    sums[k] =
        dot({logs.data(), block.size}, block.weights != nullptr ? block.weights : kOnes.data());
  });
  return sum_of(sums);
}

struct Assessed {
  Trained trained;
  LogPartition partition;
  double log_likelihood;
};

/// `log_weight` is the sum of the rows'.
Assessed assess(Trained trained, double log_weight, const BoltzmannMachine& fit,
                const BoltzmannOptions& options) {
  const Control& control = options.common.control;
  const Machine& machine = trained.machine;
  const LogPartition partition =
      enumerable(machine)
          ? LogPartition{exact_log_partition(machine, control), 0}
          : annealed_log_partition(machine, fit.means, options.common.seed, control);
  return {std::move(trained), partition, log_weight - (fit.n * partition.value)};
}

/// With no hidden units, the likelihood needs only the moments.
Assessed fit_pairs(PointFrame& frame, BoltzmannMachine& fit, const BoltzmannOptions& options) {
  const std::size_t d = frame.columns.size();
  const Vector moments = moments_of(frame, fit.n, options.common.control);
  fit.means = for_entries(1, d, [&](auto, auto j) { return moments[j * (d + 1)]; });
  Trained trained = train_pairs(frame, moments, fit, options.common.control);
  const double log_weight = dot(fit.means, trained.machine.fields.data()) +
                            (dot(to_numbers(trained.machine.couplings), moments.data()) / 2);
  return assess(std::move(trained), fit.n * log_weight, fit, options);
}

/// Long steps find more features. Among modes that chains cannot leave, only short ones are safe.
Assessed fit_layers(PointFrame& frame, BoltzmannMachine& fit, const BoltzmannOptions& options) {
  constexpr Pace kBold{0.04, 0.5};
  constexpr Pace kCareful{0.005, 3};
  constexpr std::size_t kFewCouplings = 4096;
  const Control& control = options.common.control;
  frame.join(control);
  const Sample rows = frame.sample();
  fit.means = means_of(frame, control);
  double independent = 0;
  for (const double mean : fit.means)
    independent += (mean * std::log(mean)) + ((1 - mean) * std::log1p(-mean));
  const auto poor = [&](const Assessed& one) {
    return one.log_likelihood / fit.n < independent - 0.1 - (3 * one.partition.std_error);
  };
  const auto train = [&](Pace pace) {
    Trained trained = train_by_persistent_chains(rows, fit.means, options, pace);
    const double log_weight = total_log_weight(trained.machine, rows, control);
    return assess(std::move(trained), log_weight, fit, options);
  };
  Assessed best = train(kBold);
  if (best.trained.stuck || poor(best) || rows.width * options.hidden < kFewCouplings) {
    if (Assessed other = train(kCareful); other.log_likelihood > best.log_likelihood)
      best = std::move(other);
  }
  if (!poor(best)) return best;
  throw NoAnswerError(
      "training did not settle: the machine fits worse than independent columns. Try more "
      "epochs, fewer hidden units, or lambda");
}

void take_parameters(const Trained& trained, BoltzmannMachine& fit) {
  const Machine& machine = trained.machine;
  const std::size_t d = machine.fields.size();
  const Vector couplings = to_numbers(machine.couplings);
  fit.df = d + (machine.restricted() ? machine.hidden_fields.size() + couplings.size()
                                     : d * (d - 1) / 2);
  fit.fields = machine.fields;
  fit.hidden_fields = machine.hidden_fields;
  fit.couplings = {{d, machine.couplings.columns()}, couplings};
  for (const auto& [i, j] : trained.unbounded) {
    if (i == j) fit.fields[i] = kNaN;
    if (i != j) fit.couplings.values[(i * d) + j] = fit.couplings.values[(j * d) + i] = kNaN;
  }
  for (std::size_t j = 0; j < d; ++j) {
    if (std::isnan(fit.fields[j])) fit.stand_ins.push_back(machine.fields[j]);
  }
  for (std::size_t k = 0; k < couplings.size(); ++k) {
    if (std::isnan(fit.couplings[k])) fit.stand_ins.push_back(couplings[k]);
  }
}

BoltzmannMachine fit_frame(PointFrame frame, const BoltzmannOptions& options) {
  const std::string method = choose_method(frame.columns.size(), options);
  check_binary(frame, options.common.control);
  BoltzmannMachine fit{begin_summary(frame), method, options.lambda};
  const auto [trained, partition, log_likelihood] =
      method == "pcd" ? fit_layers(frame, fit, options) : fit_pairs(frame, fit, options);
  fit.log_partition = partition.value;
  fit.log_partition_std_error = partition.std_error;
  fit.log_likelihood = log_likelihood;
  if (partition.std_error > kPreciseEnough) {
    fit.warnings.push_back(
        {"imprecise",
         compose("the log-partition has a standard error of {:.2g}, since a few chains carry most "
                 "of the weight; it may be too low, and the likelihood too high",
                 partition.std_error)});
  }
  take_parameters(trained, fit);
  return fit;
}

}  // namespace

BoltzmannMachine boltzmann(const Data& data, const std::vector<std::string>& columns,
                           const BoltzmannOptions& options) {
  return fit_frame(
      point_columns(data, columns, frame_options(options.common), options.common.control), options);
}

BoltzmannMachine boltzmann(const Sample& sample, const BoltzmannOptions& options) {
  return fit_frame(point_frame(sample, frame_options(options.common), options.common.control),
                   options);
}

}  // namespace expfam
