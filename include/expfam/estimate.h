#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "expfam/data.h"
#include "expfam/distribution.h"
#include "expfam/error.h"

namespace expfam {

struct EstimateOptions {
  /// A name; or one with parameters to hold, as in "binomial(n=12)". If it is empty, every family
  /// whose support fits is tried; "continuous" or "discrete" tries those of that kind.
  std::string family = {};
  /// A family of your own, in place of the named one.
  const Family* own_family = nullptr;
  /// More parameters to hold.
  std::vector<Argument> fixed = {};
  /// The column that says how many times each row counts.
  std::string frequency = {};
  /// Keeps only the rows that satisfy this expression.
  std::string where = {};
  Control control = {};
};

struct Estimate {
  Distribution distribution;
  /// Of the estimated parameters, from the observed information; NaN on a boundary.
  std::vector<Argument> std_errors;
  /// How many numbers were estimated.
  std::size_t df;
  double log_likelihood;
  double aic;
  double bic;
};

struct Estimates {
  /// The lowest AIC first.
  std::vector<Estimate> fits;
  std::vector<std::string> columns;
  /// For a text column, what 0, 1, ... stand for.
  std::vector<std::string> levels;
  /// The sum of the frequencies.
  double n = 0;
  std::size_t n_dropped = 0;
  std::vector<Warning> warnings;
};

/// By maximum likelihood. Several columns are the numbers of one point, a matrix by rows.
Estimates estimate(const Data& data, const std::vector<std::string>& columns,
                   const EstimateOptions& options = {});

/// The sample's weights are frequencies, and a point with a NaN is dropped.
Estimates estimate(const Sample& sample, const EstimateOptions& options = {});

std::string to_text(const Estimates& estimates);
std::string to_json(const Estimates& estimates);

struct SimulateOptions {
  std::vector<std::size_t> n = {10, 100, 1000};
  std::size_t replicates = 2000;
  /// Of the Wald intervals.
  double level = 0.95;
  std::uint64_t seed = 0;
  Control control = {};
};

/// How the estimate of one number behaves in samples of one size. All but `coverage` are over the
/// samples that have an estimate.
struct Behaviour {
  std::size_t n;
  std::string parameter;
  double truth;
  double bias;
  /// The simulation's own error in the bias.
  double bias_std_error;
  double variance;
  /// The mean squared error.
  double risk;
  /// The least variance that an unbiased estimate can have.
  double cramer_rao;
  /// The share of all samples whose interval holds the truth.
  double coverage;
  /// Kolmogorov's distance of (estimate - truth) / sqrt(cramer_rao) from the standard normal.
  double normal_distance;
  /// The samples whose likelihood has no maximum.
  std::size_t failures;
};

struct Simulation {
  Distribution distribution;
  SimulateOptions options;
  std::vector<Behaviour> results;
  std::vector<Warning> warnings;
};

/// Draws samples and estimates from each, with the fixed parameters known.
Simulation simulate(const Distribution& distribution, const SimulateOptions& options = {});

std::string to_text(const Simulation& simulation);
std::string to_json(const Simulation& simulation);

}  // namespace expfam
