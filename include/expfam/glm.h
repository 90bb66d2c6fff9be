#pragma once

// Generalised linear models, fitted by maximum likelihood or with a penalty.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "expfam/control.h"
#include "expfam/data.h"
#include "expfam/error.h"
#include "expfam/family.h"
#include "expfam/numbers.h"
#include "expfam/posterior.h"
#include "expfam/unseen.h"

namespace expfam {

struct FitOptions {
  /// A shape may be held, as in "negbinomial(theta=2)" or "tweedie(power=1.5)".
  std::string family = "gaussian";
  /// A family of your own, in place of the named one. It must outlive the call.
  const Family* own_family = nullptr;
  /// The family's default link, if empty.
  std::string link;
  /// Or "firth"; or for a posterior "map", "laplace", "vi", "ep", "nuts" or "bayes".
  std::string method = "mle";
  /// "model", or "hc0" to "hc3" for robust errors. If empty, "hc0" with clusters and else "model".
  std::string vcov;

  /// Or "profile".
  std::string intervals = "wald";
  double level = 0.95;
  /// Fills `Fit::diagnostics`.
  bool diagnostics = false;

  /// The elastic net's penalty: a number; "path"; or "cv" or "cv1se" for cross-validation.
  std::variant<std::string, double> lambda;
  /// 1 is the lasso, and 0 ridge regression.
  double alpha = 1;
  /// Of a path's least lambda to its largest. By default 1e-4, or 0.01 unless rows outnumber
  /// columns.
  std::optional<double> lambda_min_ratio;
  std::size_t folds = 10;
  std::uint64_t seed = 0;

  /// Such as "normal(0, 2.5)" for all coefficients but the intercept, or "x=laplace(0, 1)".
  std::vector<std::string> priors;
  /// Of all chains together; by default 4000.
  std::optional<std::size_t> draws;
  /// A posterior gets its `loo` if it has at most this many rows.
  std::size_t loo_rows = 0;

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
  /// The columns of a survey's weights and strata.
  std::string sampling_weights;
  std::string strata;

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
  Numbers sampling_weights;
  Numbers strata;
};

struct PredictOptions {
  Unseen unseen = Unseen::kError;
  /// Without them, only `prediction` and `link` are filled, which is much quicker.
  bool intervals = true;
  double level = 0.95;
  Control control;
  /// For a posterior's predictive intervals.
  std::uint64_t seed = 0;
};

/// One number in each list for every row of the input; NaN where there is no prediction. With
/// classes, each row has one for each class in turn.
struct Prediction {
  /// The mean of the response.
  std::vector<double> prediction;
  /// The linear predictor, offset included.
  std::vector<double> link;
  std::vector<double> link_std_error;
  /// The link's Wald interval, mapped to the response. For a class, that of its own log-odds.
  std::vector<double> conf_low;
  std::vector<double> conf_high;
  /// From a posterior with draws and no classes: the interval for a new response of weight 1.
  std::vector<double> predictive_low;
  std::vector<double> predictive_high;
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

  /// The coefficients' names; with classes, as in "bus:age".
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
  /// The class whose log-odds it is part of, if the response has classes.
  std::string response = {};
};

/// The elastic net's solutions, from the largest lambda down.
struct Path {
  std::vector<double> lambda;
  std::vector<double> deviance = {};
  std::vector<double> nonzero = {};
  std::vector<std::vector<double>> coefficients = {};
  /// After cross-validation: the held-out deviance for each unit of weight; the lambda with the
  /// least; and the largest lambda within one standard error of that.
  std::vector<double> cv_deviance = {};
  std::vector<double> cv_std_error = {};
  double lambda_min = kUndefined;
  double lambda_1se = kUndefined;
};

/// One number in each list for every row of the input; NaN for a row that the fit did not use.
struct Diagnostics {
  std::vector<double> fitted;
  /// The residuals.
  std::vector<double> response;
  std::vector<double> pearson;
  std::vector<double> deviance;
  /// The deviance residual, over its standard deviation.
  std::vector<double> standardised;
  std::vector<double> leverage;
  std::vector<double> cooks_distance;
};

/// The numbers are as R defines them. NaN stands for "undefined".
struct FitSummary {
  std::string family;
  std::string link;
  std::string method;
  std::string vcov = "model";
  std::string intervals = "wald";
  double level = 0.95;
  /// 0 without clusters, and without a survey.
  std::size_t n_clusters = 0;
  std::size_t n_strata = 0;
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
  /// The shapes of negbinomial, beta and tweedie; and its standard error, if one was estimated.
  double theta = kUndefined;
  double precision = kUndefined;
  double power = kUndefined;
  double shape_std_error = kUndefined;
  /// For the elastic net: its penalty, and the number of penalised coefficients that are not 0.
  double lambda = 0;
  double alpha = 1;
  std::size_t nonzero = 0;
  /// Null unless one was asked for.
  std::shared_ptr<const Path> path;
  /// Null unless the method is Bayesian. `estimate` and `std_error` are then its means and sds.
  std::shared_ptr<const Posterior> posterior;
  /// Those of a multinomial response. The coefficients are for each but the first in turn.
  std::vector<std::string> classes;
  /// NaN if aliased. Under separation it may be infinite, or NaN if even its sign is open.
  std::vector<double> estimate;
  std::vector<double> std_error;
  /// Only for profile intervals.
  std::vector<double> conf_low;
  std::vector<double> conf_high;
  std::vector<Warning> warnings;

  [[nodiscard]] bool penalised() const { return lambda > 0; }
};

struct Fit : FitSummary {
  explicit Fit(Model fitted);

  /// The table, with Wald tests. Intervals are by default at the fit's level, as profiled ones must
  /// be.
  [[nodiscard]] std::vector<Coefficient> coefficients(std::optional<double> at = {}) const;
  /// Wald's test and interval for a sum of coefficients, such as "x + 2*x:g[b]".
  [[nodiscard]] Coefficient contrast(const std::string& sum, std::optional<double> at = {}) const;

  Model model;
  /// Empty unless asked for. A model does not keep them.
  Diagnostics diagnostics;
};

/// Throws `InputError`, `NoAnswerError` or `Stopped`.
Fit fit(const std::string& formula, const Data& data, const FitOptions& options = {});
Fit fit_arrays(const Arrays& arrays, const FitOptions& options = {});

struct TableOptions {
  /// By default the fit's.
  std::optional<double> level;
  /// Adds odds, rate or hazard ratios. Only the logit, log and cloglog links have them.
  bool exponentiate = false;
  std::vector<std::string> contrasts;
};

/// The summary table, as the command prints it.
std::string to_text(const Fit& fit, const TableOptions& options = {});
std::string to_json(const Fit& fit, const TableOptions& options = {});

}  // namespace expfam
