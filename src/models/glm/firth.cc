#include "models/glm/firth.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/products.h"
#include "models/glm/influence.h"
#include "models/glm/rank.h"
#include "solve/newton.h"

namespace expfam {
namespace {

/// Half the deviance, less half the log-determinant of the information.
class Penalised final : public Objective {
 public:
  Penalised(RowSource& rows, const Rank& rank, Vector held, const Control& control)
      : rows_(rows), omitted_(rank.omitted), control_(control), held_(std::move(held)) {
    request_.pass = {.basis = rank.basis, .information = Information::kExpected};
  }

  double evaluate(std::span<const double> point, bool /*with_curvature*/,
                  std::span<double> gradient) override {
    request_.pass.parameters.assign(point.begin(), point.end());
    rows_.sum(request_.pass, sums);
    if (!std::isfinite(sums.totals.deviance + sums.totals.information)) return kInfinity;
    latest_.factorise(sums.information, omitted_, {}, control_);
    if (!latest_.weak().empty()) return kInfinity;
    covariance = latest_.inverse();
    request_.axes = axes_of(covariance, "Firth's method");
    const Vector adjustment = rows_.sum_influence(request_).adjustment;
    value = sums.totals.deviance / 2;
    const Partition& partition = sums.information.partition;
    for (std::size_t j = 0; j < point.size(); ++j) {
      gradient[j] = omitted_[j] != 0 ? 0 : -sums.score[j] - adjustment[j];
      if (omitted_[j] == 0)
        value += std::log(partition.in_run(j) ? covariance.diagonal[j]
                                              : covariance.root[j][partition.other_of(j)]);
    }
    if (!held_.empty())
      add_scaled(-dot(held_, gradient.data()) / dot(held_, held_.data()), held_, gradient.data());
    return value;
  }
  bool factorise() override {
    cholesky_ = latest_;
    return true;
  }
  void solve(std::span<double> v) const override {
    cholesky_.solve(v);
    if (held_.empty()) return;
    Vector against = held_;
    cholesky_.solve(against);
    add_scaled(-dot(held_, v.data()) / dot(held_, against.data()), against, v.data());
  }
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    // With huge counts, a standard error is as small as the linear predictor's rounding.
    return {std::sqrt(decrement) / std::max(1e-8, 1e-14 * std::sqrt(sums.totals.information +
                                                                    sums.totals.weighted_squares))};
  }

  /// Of the last evaluation, in the basis.
  PassSums sums;
  RootForm covariance;
  double value = 0;

 private:
  RowSource& rows_;
  const std::vector<char>& omitted_;
  const Control& control_;
  /// If not empty, steps are at right angles to it.
  Vector held_;
  InfluenceRequest request_{.kind = InfluenceRequest::Kind::kFirth};
  Cholesky latest_;
  Cholesky cholesky_;
};

}  // namespace

Maximum maximise_firth(RowSource& rows, const Regression& regression, const ResponseSums& response,
                       const Control& control, const Vector& start,
                       std::optional<std::size_t> held) {
  Vector point = start;
  point.resize(rows.shape().columns);
  if (rows.shape().intercept && start.empty()) {
    point[0] = regression.link->apply((response.weighted_response + 0.5) / (response.weight + 1)) -
               (response.weighted_offset / response.weight);
  }
  Rank rank = find_rank(rows, {}, {}, point, control);
  rank.omitted.resize(point.size());
  Vector normal;
  if (held) {  // that coefficient, in terms of the basis's
    normal = to_dense({{*held, 1}}, point.size());
    for (const auto& [column, combination] : rank.basis)
      normal[column] = to_dense(combination, point.size())[*held];
  }
  Penalised objective(rows, rank, std::move(normal), control);
  const NewtonSummary summary =
      minimise(objective, point,
               {.curvature = NewtonOptions::Curvature::kApproximate, .max_iterations = 500});
  if (summary.stop != NewtonSummary::Stop::kConverged) {
    throw NoAnswerError(
        compose("Firth's method did not converge: it stopped after {} steps", summary.iterations));
  }
  return {.coefficients = to_design(rank.basis, point),
          .covariance = to_design(rank.basis, std::move(objective.covariance)),
          .deviance = objective.sums.totals.deviance,
          .pearson = objective.sums.totals.pearson,
          .iterations = summary.iterations,
          .aliased = rank.omitted,
          .dependencies = rank.null,
          .penalty = (2 * objective.value) - objective.sums.totals.deviance};
}

}  // namespace expfam
