#include "models/glm/bayes/mode.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "models/glm/start.h"
#include "solve/newton.h"

namespace expfam {
namespace {

class Descent final : public Objective {
 public:
  explicit Descent(LogPosterior& posterior) : posterior_(posterior) {}

  double evaluate(std::span<const double> point, bool with_curvature,
                  std::span<double> gradient) override {
    posterior_.evaluate(point, {&value, 1}, gradient);
    for (double& slope : gradient) slope = -slope;
    if (with_curvature) curved_at_.assign(point.begin(), point.end());
    return std::isfinite(dot(gradient, gradient.data())) ? -value : kInfinity;
  }
  bool factorise() override {
    std::optional<Matrix> root = posterior_.spread_at(curved_at_, false);
    if (!root) return false;
    if (holds_last) (*root)[root->rows() - 1][root->rows() - 1] = 0;
    covariance_ = {Vector(root->rows()), std::move(*root)};
    return true;
  }
  void solve(std::span<double> v) const override {
    std::ranges::copy(covariance_.times(v), v.begin());
  }
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    constexpr double kDeviations = 1e-7;
    return {std::sqrt(decrement) / kDeviations};
  }

  double value = 0;
  bool holds_last = false;

 private:
  LogPosterior& posterior_;
  Vector curved_at_;
  RootForm covariance_;
};

Vector start_of(LogPosterior& posterior) {
  const BayesProblem& problem = posterior.problem();
  const ResponseSums& response = problem.training.response();
  Vector point = flat_start(posterior.rows().shape(), problem.regression, response);
  if (problem.regression.bounded()) {
    find_valid_start(
        posterior.rows(),
        {.shape = problem.has_free_shape() ? problem.extra.start : problem.regression.shape}, {},
        problem.regression.etas, central_predictor(problem.regression, response), point,
        posterior.control());
  }
  const bool any_positive =
      std::ranges::any_of(std::span(problem.priors).first(point.size()), &Prior::positive);
  const Spread spread = any_positive ? posterior.rows().sum_spread({})[0] : Spread{};
  for (std::size_t j = 0; j < point.size(); ++j) {
    if (!problem.priors[j].positive) continue;
    const std::size_t column = j % spread.mean.size();
    const double size = std::hypot(spread.mean[column], std::sqrt(spread.variance[column]));
    point[j] = std::log(point[j] > 0 ? point[j] : std::min(problem.priors[j].scale, 0.1 / size));
  }
  if (!problem.extra.name.empty()) point.push_back(std::log(problem.extra.start));
  return point;
}

/// Rounding can stop the descent a little short, which does no harm.
bool descend(Descent& objective, LogPosterior& posterior, Mode& mode) {
  const NewtonSummary summary =
      minimise(objective, mode.centre,
               {.curvature = NewtonOptions::Curvature::kApproximate,
                .curvature_cost = curvature_cost(posterior.rows().shape()),
                .needs_final_curvature = false,
                .max_iterations = 300,
                .max_blocked = 30});
  if (summary.stop == NewtonSummary::Stop::kBadStart) {
    throw NoAnswerError(
        "no start was found at which the posterior is positive; check the link, the offset and the "
        "priors' ranges");
  }
  mode.iterations += summary.iterations;
  return summary.stop == NewtonSummary::Stop::kConverged ||
         (summary.stop != NewtonSummary::Stop::kSingular && summary.decrement < 1e-9);
}

[[noreturn]] void refuse_mode() {
  throw NoAnswerError(
      "no mode of the posterior was found: it may lie at an edge, as where a model fits its rows "
      "exactly. The methods nuts and bayes need none");
}

/// Kinks are sharpened, and the logarithms' own density is taken away, step by step.
void sharpen(LogPosterior& posterior, Mode& mode) {
  Descent objective(posterior);
  posterior.softness = 1;
  const std::vector<Prior>& priors = posterior.problem().priors;
  const bool needed = std::ranges::any_of(priors, [](const Prior& prior) {
    return prior.positive || prior.kind == Prior::Kind::kLaplace;
  });
  for (int round = 0; round < 10 && needed; ++round) {
    posterior.jacobian = posterior.softness /= 10;
    if (!descend(objective, posterior, mode)) refuse_mode();
  }
  for (std::size_t j = 0; j < priors.size(); ++j) {
    const Prior& prior = priors[j];
    if (prior.kind == Prior::Kind::kLaplace && !prior.positive &&
        std::abs(mode.centre[j] - prior.centre) < 100 * posterior.softness * prior.scale) {
      mode.centre[j] = prior.centre;
    }
  }
}

Mode climb_from(const Vector& start, LogPosterior& posterior, ModeUse use) {
  posterior.softness = 1;
  Descent objective(posterior);
  Mode mode{{start}};
  mode.exact = descend(objective, posterior, mode);
  if (!mode.exact && use != ModeUse::kStart) refuse_mode();
  if (!mode.exact && !posterior.problem().extra.name.empty()) {
    mode.centre = start;
    objective.holds_last = true;
    descend(objective, posterior, mode);
  }
  std::optional<Matrix> root = posterior.spread_at(mode.centre, mode.exact);
  if (!root && use != ModeUse::kLaplace && std::exchange(mode.exact, false))
    root = posterior.spread_at(mode.centre, false);
  if (!root)
    throw NoAnswerError(
        "the posterior is flat in some direction at its mode; use narrower priors, or fewer "
        "columns");
  mode.root = std::move(*root);
  for (std::size_t j = 0; j < mode.centre.size(); ++j)
    mode.log_determinant += std::log(mode.root[j][j]);  // it is triangular
  posterior.softness = 0;
  posterior.evaluate(mode.centre, {&mode.value, 1}, {});
  return mode;
}

/// Under a heavy-tailed prior, the data may hold up a mode of their own, far from the prior's.
Mode with_far_mode(Mode near, const Vector& start, LogPosterior& posterior, ModeUse use) {
  constexpr double kWidening = 1e4;
  constexpr double kLeastShare = 0.005;
  BayesProblem wide = posterior.problem();
  for (Prior& prior : wide.priors)
    prior.scale *= prior.kind == Prior::Kind::kStudentT ? kWidening : 1;
  LogPosterior loose(wide, posterior.control());
  Mode far;
  try {
    far =
        climb_from(climb_from(start, loose, ModeUse::kStart).centre, posterior, ModeUse::kLaplace);
  } catch (const NoAnswerError&) {
    return near;
  }
  if (const Vector apart = near.whiten(far.centre); dot(apart, apart.data()) < 1) return near;
  const double odds = std::exp(-std::abs(far.log_mass() - near.log_mass()));
  const bool heavier = far.log_mass() > near.log_mass();
  const bool chosen = use == ModeUse::kMap ? far.value > near.value : heavier;
  if (chosen) std::swap(near, far);
  if (odds > kLeastShare || chosen != heavier) near.rival = std::move(far.centre);
  return near;
}

}  // namespace

Mode find_mode(LogPosterior& posterior, ModeUse use) {
  const Vector start = start_of(posterior);
  Mode mode = climb_from(start, posterior, use);
  if (std::ranges::count(posterior.problem().priors, Prior::Kind::kStudentT, &Prior::kind) > 0)
    mode = with_far_mode(std::move(mode), start, posterior, use);
  if (use == ModeUse::kMap) sharpen(posterior, mode);
  return mode;
}

}  // namespace expfam
