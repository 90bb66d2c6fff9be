#include "models/glm/options.h"

#include <algorithm>

#include "base/constants.h"
#include "base/text.h"
#include "design/limits.h"

namespace expfam {
namespace {

constexpr std::size_t kMostFolds = 1000;
const std::vector<std::string> kBayesianMethods{"map", "laplace", "vi", "ep", "nuts", "bayes"};

void check_penalty(const FitOptions& options) {
  const std::string_view word = lambda_word(options);
  const double* value = std::get_if<double>(&options.lambda);
  if (value != nullptr && !(*value >= 0 && *value < kInfinity))
    refuse("lambda must be 0 or more, not {}", *value);
  if (!word.empty() && word != "path" && word != "cv" && word != "cv1se")
    refuse("lambda is a number, path, cv or cv1se, not {}", quote(word));
  if (!(options.alpha >= 0 && options.alpha <= 1))
    refuse("alpha must be from 0 (ridge) to 1 (lasso), not {}", options.alpha);
  if (options.alpha != 1 && value == nullptr && word.empty())
    refuse("alpha only mixes the two penalties; lambda gives their strength");
  if (const std::optional<double> ratio = options.lambda_min_ratio) {
    if (word.empty()) refuse("a least ratio is for lambda path, cv or cv1se");
    if (!(*ratio > 0 && *ratio < 1))
      refuse("the least ratio of lambda must be between 0 and 1, not {}", *ratio);
  }
  if (options.folds < 2 || options.folds > kMostFolds)
    refuse("there must be from 2 to {} folds, not {}", kMostFolds, options.folds);
}

void check_posterior(const FitOptions& options) {
  if (!is_bayesian(options) && !options.priors.empty())
    refuse("priors need a Bayesian method: {}", join(kBayesianMethods));
  if (options.draws && (*options.draws == 0 || *options.draws > kMaxDrawnNumbers))
    refuse("draws must be from 1 to {}, not {}", kMaxDrawnNumbers, *options.draws);
  if ((options.loo_rows > 0 || options.draws) && !gives_draws(options.method))
    refuse("draws and leave-one-out need a method such as bayes, not {}", options.method);
}

}  // namespace

std::string_view lambda_word(const FitOptions& options) {
  const std::string* word = std::get_if<std::string>(&options.lambda);
  return word != nullptr ? std::string_view(*word) : "";
}

bool is_penalised(const FitOptions& options) {
  const double* value = std::get_if<double>(&options.lambda);
  return value != nullptr ? *value > 0 : !lambda_word(options).empty();
}

bool is_cross_validated(const FitOptions& options) {
  return lambda_word(options).starts_with("cv");
}

bool gives_draws(const std::string& method) {
  return std::ranges::count(kBayesianMethods, method) > 0 && method != "map";
}

bool is_bayesian(const FitOptions& options) {
  return std::ranges::count(kBayesianMethods, options.method) > 0;
}

std::string choose_vcov(const FitOptions& options, bool clustered, bool sampled) {
  const std::string& given = options.vcov;
  if (is_penalised(options)) {
    if (!given.empty()) refuse("the elastic net gives no standard errors, robust or not");
    return "model";
  }
  if (sampled && (!given.empty() || options.method != "mle"))
    refuse("sampling weights bring their own standard errors, and take no other kind or method");
  if (sampled) return "survey";
  const std::vector<std::string> known{"model", "hc0", "hc1", "hc2", "hc3"};
  const std::string name = given.empty() ? known[clustered ? 1 : 0] : lower_case(given);
  if (std::ranges::count(known, name) == 0)
    refuse("there is no covariance {}. {}", quote(given), suggest(given, known));
  if (clustered && name != "hc0" && name != "hc1")
    refuse("clustered errors are hc0 or hc1, not {}", name);
  if (name != "model" && options.method == "firth")
    refuse(
        "Firth's method has no robust errors: under separation its residuals show only the "
        "penalty");
  return name;
}

Regression regression_of(const FitOptions& options, bool clustered, bool sampled) {
  if (options.method != "mle") {
    std::vector<std::string> methods{"mle", "firth"};
    methods.insert(methods.end(), kBayesianMethods.begin(), kBayesianMethods.end());
    check_choice("method", options.method, methods);
  }
  check_choice("kind of interval", options.intervals, {"wald", "profile"});
  check_level(options.level);
  if (options.control.threads < 0) refuse("the number of threads cannot be negative");
  clustered = clustered || !options.cluster.empty();
  sampled = sampled || !options.sampling_weights.empty();
  if (!options.strata.empty() && !sampled) refuse("strata need sampling weights");
  if (sampled && !(options.weights + options.frequency).empty())
    refuse("sampling weights take no other weights or frequencies");

  check_penalty(options);
  check_posterior(options);
  const bool penalised = is_penalised(options);
  if (is_bayesian(options) && (clustered || sampled || !options.vcov.empty() ||
                               options.intervals != "wald" || options.diagnostics)) {
    refuse(
        "a posterior takes no robust errors, clusters, sampling weights, profile or diagnostics");
  }
  if (((penalised && clustered) || options.folds != FitOptions().folds) &&
      !is_cross_validated(options)) {
    refuse("folds, and clusters with a penalty, are only for cross-validation");
  }
  const std::string vcov = choose_vcov(options, clustered, sampled);
  Regression regression = choose_regression(options.family, options.own_family, options.link);
  if (options.method == "firth" && !regression.takes_firth()) {
    refuse(
        "Firth's method is for binomial with the logit link and poisson with the log link, not {} "
        "with {}",
        regression.name, regression.link->facts().name);
  }
  if (penalised &&
      (options.method != "mle" || options.intervals != "wald" || options.diagnostics)) {
    refuse("the elastic net takes no other method, and gives no intervals or diagnostics");
  }
  if (options.intervals == "profile" && vcov != "model") {
    refuse(
        "a profile rests on the family's likelihood, so it takes no robust errors, clusters or "
        "sampling weights");
  }
  if (regression.form == nullptr && (vcov == "hc2" || vcov == "hc3")) {
    refuse("{} is not defined for the {} family; use hc0 or hc1", vcov, regression.name);
  }
  return regression;
}

}  // namespace expfam
