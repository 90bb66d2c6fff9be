// From the options to a method, and from its answer to a model.

#include "models/glm/bayes/bayes.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "design/limits.h"
#include "linalg/gram.h"
#include "models/glm/bayes/loo.h"
#include "models/glm/bayes/mode.h"
#include "models/glm/bayes/sampler.h"
#include "models/glm/bayes/sites.h"
#include "models/glm/bayes/whitened.h"
#include "models/glm/cautions.h"
#include "models/glm/options.h"
#include "models/glm/rank.h"
#include "models/glm/start.h"
#include "models/glm/supremum.h"

namespace expfam {
namespace {

/// `bayes` is as accurate as this many independent draws, and `nuts` as this many at least.
constexpr double kPromised = 1500;
constexpr double kLeastEffective = 400;
constexpr std::size_t kUsualDraws = 4000;

/// Whether the approximation, with its mean corrected, is within the errors of the promised draws.
bool is_accurate(const Discrepancy& found) {
  const double error = 1 / std::sqrt(kPromised);
  return found.spread < 0.5 && (found.pareto_k < 0.7 || found.spread < 0.25) &&
         found.noise < error / 2 && found.mean_error < 4 * error &&
         found.sd_error < error / std::sqrt(2) && found.skew_error < error;
}

class Bayesian {
 public:
  Bayesian(const DesignMatrix& design, const Training& training, const FitOptions& options,
           Model::State& state)
      : options_(options),
        state_(state),
        summary_(state.summary),
        response_(training.response()),
        rows_(training.rows(design, options.control)),
        names_(term_names(state)),
        problem_{design, training, held_regression(training.regression())} {
    const std::size_t size = rows_->shape().columns;
    if (size > kMaxPosteriorColumns)
      refuse("the model has {} coefficients, but the limit for a posterior is {}", size,
             kMaxPosteriorColumns);
    if (draws() * (size + 1) > kMaxDrawnNumbers)
      refuse("{} draws of {} coefficients are too many; the limit on their product is {}", draws(),
             size, kMaxDrawnNumbers);
    if (response_.fractional)
      refuse("some counts are not whole numbers, so there is no likelihood, and no posterior");
    const Regression& regression = problem_.regression;
    summary_.null_deviance = regression.estimates_shape()
                                 ? kNaN
                                 : density_of(*rows_, regression, response_, 1).common_deviance;
    double dispersion = summary_.null_deviance / response_.multiplicity;
    if (!(dispersion > 0 && std::isfinite(dispersion))) dispersion = 1;
    problem_.extra = extra_of(regression, dispersion);
    if (!problem_.extra.name.empty()) names_.push_back(problem_.extra.name);
    if (names_.empty()) refuse("the model has no parameter");
    const Spread spread = rows_->sum_spread({})[0];
    if (!std::isfinite(dot(spread.mean, spread.mean.data()) +
                       dot(spread.variance, spread.variance.data()) + response_.weight)) {
      throw NoAnswerError("a column of the model overflows; rescale its variables");
    }
    problem_.priors = choose_priors(
        options.priors, names_, problem_.extra,
        {regression, response_, *rows_, spread, dispersion, summary_.classes, options.control});
    check_proper();
  }

  void run() {
    const std::string& method = options_.method;
    if (method == "vi" || method == "ep") check_sites(problem_, method);
    LogPosterior posterior(problem_, options_.control);
    const Mode mode = find_mode(posterior, method == "map"       ? ModeUse::kMap
                                           : method == "laplace" ? ModeUse::kLaplace
                                                                 : ModeUse::kStart);
    summary_.iterations = mode.iterations;
    result_.log_evidence = mode.log_mass();
    if (!mode.rival.empty() && method != "nuts" && method != "bayes") {
      summary_.warnings.push_back({"several_modes",
                                   "a heavy-tailed prior and the data each hold up a mode of their "
                                   "own, and this shows only one"});
    }
    if (method == "map") {
      take_point(mode.centre);
    } else if (method == "laplace") {
      take_checked(mode);
    } else if (method == "vi" || method == "ep") {
      const SiteFit fit = fit_sites(
          posterior, mode, method == "vi" ? SiteRule::kVariational : SiteRule::kPropagation);
      summary_.iterations += fit.iterations;
      result_.log_evidence = method == "ep" ? fit.log_evidence : kNaN;
      result_.elbo = method == "vi" ? fit.log_evidence : kNaN;
      take_checked(fit);
    } else {
      choose_or_sample(mode);
    }
    finish();
  }

 private:
  Regression held_regression(const Regression& regression) {
    if (regression.quasi)
      refuse("the {} family has no likelihood, and so no posterior; try negbinomial or beta",
             regression.name);
    if (!regression.is_tweedie()) return regression;
    double power = regression.shape;
    if (regression.estimates_shape()) {
      power =
          supremum(*rows_, regression, response_,
                   {.column_name = [this](std::size_t j) { return names_[j]; }}, options_.control)
              .shape;
      summary_.warnings.push_back(
          {"power_held",
           compose("the posterior holds the power at {:.4g}, its maximum-likelihood estimate",
                   power)});
    }
    if (!(power > 1 && power <= 2))
      refuse(
          "a posterior needs a power above 1 and at most 2, where the likelihood is known, not {}",
          power);
    return regression.with_shape(power);
  }

  /// The likelihood alone must pin down whatever has a flat prior.
  void check_proper() {
    const std::size_t count = problem_.coefficients();
    MaximiseOptions options{.start = Vector(count),
                            .column_name = [this](std::size_t j) { return names_[j]; }};
    for (const Prior& prior : problem_.priors)
      options.held.push_back(prior.kind == Prior::Kind::kFlat ? 0 : 1);
    const auto flat = std::ranges::count(options.held, 0);
    proper_ = flat == 0;
    if (proper_) return;
    if (count < names_.size() && options.held.back() == 0 &&
        (problem_.extra.name == "(theta)" || response_.observations <= double(flat) + 1)) {
      throw NoAnswerError(
          compose("with a flat prior for {}, the posterior is improper", names_.back()));
    }
    options.held.resize(count);
    const auto refuse_flat = [&](std::size_t j, const char* cause) {
      throw NoAnswerError(compose("with a flat prior for {}, the posterior is improper: {}",
                                  quote(names_[j]), cause));
    };
    const Rank rank = find_rank(*rows_, {}, options.held, options.start, options_.control);
    if (!rank.null.empty()) refuse_flat(rank.null[0].back().index, "its column depends on others");
    const Regression regression = problem_.regression.with_shape(
        problem_.has_free_shape() ? problem_.extra.start : problem_.regression.shape);
    options.start = flat_start(rows_->shape(), regression, response_);
    Vector limits;
    try {
      limits = maximise(*rows_, regression, response_, options, options_.control).limits;
    } catch (const NoAnswerError&) {
      if (!regression.bounded()) throw;  // else the values held may be to blame
    }
    for (std::size_t j = 0; j < limits.size(); ++j) {
      if (options.held[j] == 0 && limits[j] != 0) refuse_flat(j, "the data are separated");
    }
  }

  /// Fewer where each costs much.
  [[nodiscard]] std::size_t check_pairs(std::size_t most) const {
    return std::clamp<std::size_t>(round_up(std::size_t(2e8 / rows_->shape().gradient_cost), 8), 64,
                                   most);
  }

  void choose_or_sample(Mode mode) {
    Team team(problem_, options_.control);
    const bool may_stop = options_.method == "bayes" && mode.exact && mode.rival.empty();
    const Discrepancy found =
        check_normal(team, mode, check_pairs(may_stop ? 256 : 64), options_.seed);
    if (found.noise < 0.2 && found.mean_error < 1) mode.transform(found.shift, {});
    if (may_stop && is_accurate(found)) {
      summary_.method = "laplace";
      result_.pareto_k = found.pareto_k;
      return take_normal(mode);
    }
    summary_.method = "nuts";
    const bool promised = options_.method == "bayes";
    take_draws(sample_posterior(
        problem_, team, mode,
        {std::max(draws(), promised ? kUsualDraws : 0), promised ? kPromised : kLeastEffective,
         options_.seed, names_, mode.rival.empty() ? Vector() : mode.whiten(mode.rival)},
        options_.control));
  }

  [[nodiscard]] std::size_t draws() const { return options_.draws.value_or(kUsualDraws); }

  void take_point(Vector point) {
    problem_.to_parameters(point);
    result_.mean = std::move(point);
    result_.sd.assign(names_.size(), kNaN);
    result_.log_evidence = kNaN;
    state_.covariance = {Vector(problem_.coefficients(), kNaN), Matrix(problem_.coefficients(), 0)};
  }

  void take_checked(const Gaussian& gaussian) {
    constexpr double kNoticeable = 0.2;
    Team team(problem_, options_.control);
    const Discrepancy found = check_normal(team, gaussian, check_pairs(1000), options_.seed);
    result_.pareto_k = found.pareto_k;
    const double error = std::max({found.mean_error, found.sd_error, found.skew_error});
    if (!(error < kNoticeable) || (found.pareto_k > 0.7 && found.spread > 0.5)) {
      summary_.warnings.push_back(
          {"approximation",
           compose(
               "the posterior is not close to this normal: {}. Use the method bayes or nuts",
               std::isinf(error)
                   ? "some of its draws are impossible"
                   : compose(
                         "Pareto's k is {:.2f}, and a mean, sd or interval may be off by {:.2g} sd",
                         found.pareto_k, std::min(error, 10.0)))});
    }
    take_normal(gaussian);
  }

  void take_normal(const Gaussian& gaussian) {
    const std::size_t size = names_.size();
    const std::size_t count = problem_.coefficients();
    state_.covariance = {Vector(count), Matrix(count, size)};
    for (std::size_t j = 0; j < size; ++j) {
      const double variance = dot({gaussian.root[j], size}, gaussian.root[j]);
      const bool positive = problem_.priors[j].positive;
      const double mean = result_.mean.emplace_back(
          positive ? std::exp(gaussian.centre[j] + (variance / 2)) : gaussian.centre[j]);
      const double sd = result_.sd.emplace_back(positive ? mean * std::sqrt(std::expm1(variance))
                                                         : std::sqrt(variance));
      if (j < count)
        add_scaled(sd / std::sqrt(variance), {gaussian.root[j], size}, state_.covariance.root[j]);
    }
    gaussian.place(
        opposite_draws(divide_up(std::max(draws(), kLeastDraws), 2), size, options_.seed, 4),
        result_.draws);

    problem_.to_parameters(result_.draws);
    result_.chains = 1;
  }

  void take_draws(Draws all) {
    const std::size_t size = names_.size();
    const std::size_t count = all.values.size() / size;
    result_.draws = all.values;
    result_.mean.resize(size);
    add_transposed_product({count, all.values.data(), size, size},
                           Vector(count, 1 / double(count)).data(), result_.mean.data());
    for (std::size_t first = 0; first < all.values.size(); first += size)
      add_scaled(-1, result_.mean, &all.values[first]);
    Matrix covariance(size, size);
    add_outer_products({count, all.values.data(), size, size}, Vector(count, 1 / double(count - 1)),
                       covariance);
    const Matrix root = semidefinite_root(covariance);
    state_.covariance = {Vector(problem_.coefficients()), Matrix(problem_.coefficients(), size)};
    for (std::size_t j = 0; j < size; ++j) {
      result_.sd.push_back(std::sqrt(covariance[j][j]));
      result_.rhat.push_back(all.mixing[j].rhat);
      result_.ess_bulk.push_back(all.mixing[j].ess_bulk);
      result_.ess_tail.push_back(all.mixing[j].ess_tail);
      if (j < problem_.coefficients()) std::copy_n(root[j], size, state_.covariance.root[j]);
    }
    result_.chains = all.chains;
    result_.divergences = all.divergences;
    result_.gradients = all.gradients;
    result_.log_evidence = all.evidence.value;
    result_.log_evidence_error = all.evidence.error;
    if (all.divergences > 0) {
      summary_.warnings.push_back(
          {"divergences", compose("{} diverged, even with short steps, so the draws may miss a "
                                  "narrow corner of the posterior",
                                  count_of(all.divergences, "transition"))});
    }
  }

  void add_loo() {
    if (result_.draws.empty() || problem_.design.rows > options_.loo_rows) return;
    if (problem_.regression.is_tweedie()) {
      summary_.warnings.push_back({"loo", "there is no leave-one-out for the tweedie family"});
      return;
    }
    result_.loo = leave_one_out(problem_, result_.draws, options_.control);
    if (result_.loo->unreliable > 0) {
      summary_.warnings.push_back(
          {"loo", compose("Pareto's k is above 0.7 for {}, so leave-one-out may be too kind",
                          count_of(result_.loo->unreliable, "row"))});
    }
  }

  void finish() {
    add_loo();
    const Regression& regression = problem_.regression;
    const auto count = std::ptrdiff_t(problem_.coefficients());
    if (!proper_) result_.log_evidence = result_.log_evidence_error = result_.elbo = kNaN;
    result_.extra = problem_.extra.name;
    result_.requested = result_.draws.empty() ? 0 : draws();
    for (const Prior& prior : problem_.priors) {
      result_.priors.push_back(prior.text);
      result_.positive.push_back(prior.positive ? 1 : 0);
    }
    describe_model(regression.with_shape(problem_.shape_at(result_.mean.data())), response_,
                   rows_->shape().intercept, state_);
    summary_.estimate = state_.coefficients =
        Vector(result_.mean.begin(), result_.mean.begin() + count);
    summary_.std_error.assign(result_.sd.begin(), result_.sd.begin() + count);
    summary_.dispersion = 1 / problem_.precision_at(result_.mean.data());
    PassSums sums;
    const PassRequest at_mean{
        .parameters = state_.coefficients, .shape = shape_of(summary_), .with_score = false};
    rows_->sum(at_mean, sums);
    summary_.deviance = sums.totals.deviance;
    warn_of_overdispersion(*rows_, regression, response_, at_mean, sums.totals.pearson,
                           summary_.n - double(count), summary_);
    if (rows_->shape().has_offset || !rows_->shape().intercept) summary_.null_deviance = kNaN;
    summary_.df_residual = summary_.log_likelihood = summary_.aic = summary_.bic = kNaN;
    summary_.posterior = std::make_shared<const Posterior>(std::move(result_));
  }

  const FitOptions& options_;
  Model::State& state_;
  FitSummary& summary_;
  const ResponseSums& response_;
  std::unique_ptr<RowSource> rows_;
  std::vector<std::string> names_;
  BayesProblem problem_;
  bool proper_ = true;
  Posterior result_;
};

}  // namespace

void estimate_posterior(const DesignMatrix& design, const Training& training,
                        const FitOptions& options, Model::State& state) {
  Bayesian(design, training, options, state).run();
}

}  // namespace expfam
