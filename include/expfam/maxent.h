#pragma once

// The distribution, or the weights, closest to given ones that meet some targets.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "expfam/data.h"
#include "expfam/deviance.h"
#include "expfam/error.h"

namespace expfam {

struct MaxentOptions {
  /// One of these two.
  std::vector<double> support = {};
  std::optional<Interval> interval = {};
  /// Each is an expression in x, "=" and its mean, such as "x^2=17.5".
  std::vector<std::string> moments = {};
  /// The base measure, 1 by default: a number for each point of the support, or an expression in x.
  std::vector<double> base = {};
  std::string base_expression = {};
  Control control = {};
};

/// p(x) = base(x) exp(natural . f(x) - log_partition).
struct Maxent {
  std::vector<double> support;
  /// Empty on an interval.
  std::vector<double> probabilities;
  std::vector<std::string> moments;
  /// 0 for a moment that follows from the others. On a boundary, NaN for those that are infinite.
  std::vector<double> natural;
  double log_partition = 0;
  double entropy = 0;
  std::vector<Warning> warnings;
};

/// `NoAnswerError` names the moments that conflict, or says that the entropy has no maximum.
Maxent maxent(const MaxentOptions& options);

std::string to_text(const Maxent& result);
std::string to_json(const Maxent& result);

struct Target {
  std::string variable;
  /// With a level, the value is its total, or its share if the variable's values sum to 1. Without,
  /// it is the variable's mean.
  std::optional<std::string> level;
  double value;
};

/// From a table with the columns variable, level and target.
std::vector<Target> read_targets(const Data& table);

struct CalibrateOptions {
  std::vector<Target> targets = {};
  /// The column of base weights; 1 by default.
  std::string weights = {};
  /// On each weight's ratio to its base weight.
  std::optional<Interval> bounds = {};
  Control control = {};
};

struct AchievedTarget {
  Target target;
  /// "total", "share" or "mean".
  std::string kind;
  /// With the base weights, and with the new ones.
  double before;
  double achieved;
};

struct Calibration {
  /// In the rows' order; NaN for a row with a missing value.
  std::vector<double> weights;
  std::vector<AchievedTarget> targets;
  /// The rows with a positive base weight.
  std::size_t n = 0;
  std::size_t n_dropped = 0;
  /// Kish's: the square of the weights' sum over the sum of their squares; and n over that.
  double effective_n = 0;
  double design_effect = 0;
  /// Of the ratios to the base weights.
  Interval ratios;
  std::vector<Warning> warnings;
};

/// Minimises the sum of w log(w/d) - w + d. Weights that miss a target by over 1e-9 of it are never
/// returned: `NoAnswerError` names the variables that conflict.
Calibration calibrate(const Data& data, const CalibrateOptions& options);

std::string to_text(const Calibration& result);
std::string to_json(const Calibration& result);

}  // namespace expfam
