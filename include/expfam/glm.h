#pragma once

// Generalised linear models, fitted by maximum likelihood.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "expfam/control.h"
#include "expfam/data.h"
#include "expfam/error.h"
#include "expfam/family.h"
#include "expfam/numbers.h"
#include "expfam/unseen.h"

namespace expfam {

struct FitOptions {
  std::string family = "gaussian";
  /// A family of your own, in place of the named one. It must outlive the call.
  const Family* own_family = nullptr;
  /// The family's default link, if empty.
  std::string link;
  /// Or "firth".
  std::string method = "mle";
  /// "model", or "hc0" to "hc3" for robust errors. If empty, "hc0" with clusters and else "model".
  std::string vcov;

  // These are for a formula only.
  /// The column of prior weights.
  std::string weights;
  /// The column that says how many times each row counts.
  std::string frequency;
  /// An expression that the rows to use satisfy.
  std::string where;
  /// The level of a text response whose probability is modelled; by default the second of two.
  std::string event;
  /// The column of labels within which rows may be dependent.
  std::string cluster;

  Control control;
};

/// A matrix of predictors, read in place. NaN is missing.
class Predictors {
 public:
  static Predictors by_rows(Numbers values, std::size_t rows, std::size_t columns);
  static Predictors by_columns(std::vector<Numbers> columns, std::size_t rows);
  /// Compressed sparse rows: row i has the `values` from `starts[i]` up to `starts[i + 1]`.
  static Predictors sparse(Numbers starts, Numbers indices, Numbers values, std::size_t columns);

  struct Storage;
  [[nodiscard]] const Storage& storage() const { return *storage_; }

 private:
  explicit Predictors(Storage storage);
  std::shared_ptr<const Storage> storage_;
};

/// The input of `fit_arrays`. All but `x` and `y` may be left empty.
struct Arrays {
  Predictors x;
  Numbers y;
  Numbers weights;
  Numbers frequency;
  Numbers offset;
  bool intercept = true;
  /// Any numbers, as labels.
  Numbers cluster;
};

struct PredictOptions {
  Unseen unseen = Unseen::kError;
  /// Without them, only `prediction` and `link` are filled, which is much quicker.
  bool intervals = true;
  Control control;
};

/// One number in each list for every row of the input; NaN where there is no prediction.
struct Prediction {
  /// The mean of the response.
  std::vector<double> prediction;
  /// The linear predictor, offset included.
  std::vector<double> link;
  std::vector<double> link_std_error;
  /// The link's 95% Wald interval, mapped to the response.
  std::vector<double> conf_low;
  std::vector<double> conf_high;
  std::vector<Warning> warnings;
};

/// A fitted model. It never changes, so copies are cheap and any number of threads may use it.
class Model {
 public:
  static Model load(const std::filesystem::path& path);
  static Model from_bytes(std::string_view bytes);
  /// Replaces `path` atomically.
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_bytes() const;

  /// The coefficients' names.
  [[nodiscard]] std::vector<std::string> terms() const;
  /// Their covariance, row by row; NaN for those that are not finite.
  [[nodiscard]] std::vector<double> covariance() const;

  [[nodiscard]] Prediction predict(const Data& data, const PredictOptions& options = {}) const;
  /// For a model from `fit_arrays`. It needs an offset if the fit had one.
  [[nodiscard]] Prediction predict(const Predictors& x, const Numbers& offset = {},
                                   const PredictOptions& options = {}) const;

  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

struct Coefficient {
  std::string term;
  double estimate;
  double std_error;
  double statistic;
  double p_value;
  double conf_low;
  double conf_high;
};

/// The numbers are as R defines them. NaN stands for "undefined".
struct FitSummary {
  std::string family;
  std::string link;
  std::string method;
  std::string vcov = "model";
  /// 0 without clusters.
  std::size_t n_clusters = 0;
  /// The rows used, each counted by its frequency.
  double n = 0;
  std::size_t n_dropped = 0;
  /// A fit that does not converge is an error, so this is always true.
  bool converged = true;
  int iterations = 0;
  double deviance = 0;
  double null_deviance = 0;
  double df_residual = 0;
  double df_null = 0;
  double dispersion = 1;
  double log_likelihood = 0;
  double aic = 0;
  double bic = 0;
  /// NaN if aliased. Under separation it may be infinite, or NaN if even its sign is open.
  std::vector<double> estimate;
  std::vector<double> std_error;
  std::vector<Warning> warnings;
};

struct Fit : FitSummary {
  explicit Fit(Model fitted);

  /// The table, with Wald tests and intervals.
  [[nodiscard]] std::vector<Coefficient> coefficients(double level = 0.95) const;
  /// The same for a sum of coefficients, such as "x + 2*x:g[b]".
  [[nodiscard]] Coefficient contrast(const std::string& sum, double level = 0.95) const;

  Model model;
};

/// Throws `InputError`, `NoAnswerError` or `Stopped`.
Fit fit(const std::string& formula, const Data& data, const FitOptions& options = {});
Fit fit_arrays(const Arrays& arrays, const FitOptions& options = {});

struct TableOptions {
  double level = 0.95;
  /// Adds odds, rate or hazard ratios. Only the logit, log and cloglog links have them.
  bool exponentiate = false;
  std::vector<std::string> contrasts;
};

/// The summary table, as the command prints it.
std::string to_text(const Fit& fit, const TableOptions& options = {});
std::string to_json(const Fit& fit, const TableOptions& options = {});

}  // namespace expfam
