#include "models/glm/bayes/log_posterior.h"

#include <algorithm>
#include <cmath>

#include "linalg/square.h"
#include "models/glm/rank.h"

namespace expfam {
namespace {

/// Coefficients of the design as those of a basis, each of whose replacements adds earlier columns.
Vector to_basis(Basis basis, Vector coefficients) {
  std::ranges::sort(basis, std::greater(), &Replacement::column);
  for (const auto& [column, combination] : basis) {
    const double own = coefficients[column];
    add_scaled(-own, combination, coefficients);
    coefficients[column] = own;
  }
  return coefficients;
}

}  // namespace

void BayesProblem::to_parameters(std::span<double> points) const {
  for (std::size_t j = 0; j < size(); ++j) {
    for (std::size_t k = j; k < points.size() && priors[j].positive; k += size())
      points[k] = std::exp(points[k]);
  }
}

double Saturated::exactly(double place) {
  const Regression& regression = problem_.regression;
  const double precision =
      std::exp(problem_.has_free_shape() ? place : place * problem_.extra.power);
  DensityRequest request{problem_.extra.name.empty() && regression.shape_facts.name == "theta"
                             ? regression.shape
                             : precision,
                         0.5, 1.5, false};
  if (!regression.is_tweedie()) return rows_.sum_density(request).saturated;
  if (!sizes_) sizes_ = rows_.sum_density({1, 0.5, regression.shape, true}).sizes;
  return sizes_->saturated(regression.shape, std::log(precision))[0];
}

Bend Saturated::at(double place) {
  constexpr double kWidth = 0.5;
  constexpr double kFarthest = 300;
  if (problem_.regression.form == nullptr) return {};
  if (problem_.extra.name.empty())
    return {constant_ ? *constant_ : constant_.emplace(exactly(0)), 0, 0, 0};
  if (!(std::abs(place) < kFarthest)) return {-kInfinity, 0, 0, 0};
  const double first = std::floor(place / kWidth);
  const auto [found, added] = panels_.try_emplace(int(first));
  std::array<double, kOrder>& series = found->second;
  for (std::size_t node = 0; node < kOrder && added; ++node) {
    const double angle = kPi * (double(node) + 0.5) / kOrder;
    const double value = exactly(kWidth * (first + ((1 + std::cos(angle)) / 2)));
    for (std::size_t k = 0; k < kOrder; ++k)
      series[k] += (k == 0 ? 1 : 2) * value * std::cos(double(k) * angle) / kOrder;
  }
  // Chebyshev's polynomials with their first two derivatives.
  const double t = (2 * ((place / kWidth) - first)) - 1;
  std::array<double, 3> now{1, 0, 0};
  std::array<double, 3> before{t, 1, 0};
  std::array<double, 3> sums{};
  for (const double factor : series) {
    for (std::size_t k = 0; k < 3; ++k) sums[k] += factor * now[k];
    before =
        std::exchange(now, {(2 * t * now[0]) - before[0], (2 * (now[0] + (t * now[1]))) - before[1],
                            (4 * now[1]) + (2 * t * now[2]) - before[2]});
  }
  return {sums[0], sums[1] * 2 / kWidth, -sums[2] * 4 / (kWidth * kWidth), 0};
}

LogPosterior::LogPosterior(const BayesProblem& problem, Control control)
    : problem_(problem),
      control_(std::move(control)),
      rows_(problem.training.rows(problem.design, control_)),
      saturated_(problem, *rows_) {}

void LogPosterior::evaluate(std::span<const double> points, std::span<double> values,
                            std::span<double> gradients) {
  const std::size_t size = problem_.size();
  const std::size_t count = problem_.coefficients();
  parameters_.assign(points.begin(), points.end());
  problem_.to_parameters(parameters_);
  request_.parameters.clear();
  request_.shapes.clear();
  for (std::size_t first = 0; first < points.size(); first += size) {
    request_.parameters.insert(request_.parameters.end(), &parameters_[first],
                               &parameters_[first] + count);
    request_.shapes.push_back(problem_.shape_at(&parameters_[first]));
  }
  request_.with_score = !gradients.empty();
  request_.by_shape = problem_.has_free_shape() && request_.with_score;
  request_.detail =
      values.empty() && problem_.extra.power == 0 ? Detail::kScores : Detail::kDeviance;
  rows_->sum(request_, sums_);

  unused_.resize(size);
  for (std::size_t k = 0; k * size < points.size(); ++k) {
    const std::span parameters = std::span(parameters_).subspan(k * size, size);
    const double precision = problem_.precision_at(parameters.data());
    const double loss = precision * sums_.points[k].deviance / 2;
    const Bend saturated = saturated_.at(points[(k * size) + size - 1]);
    double* gradient = gradients.empty() ? unused_.data() : &gradients[k * size];
    for (std::size_t j = 0; j < count; ++j) gradient[j] = precision * sums_.score[(k * count) + j];
    if (count < size) {
      gradient[count] =
          (problem_.has_free_shape() ? sums_.points[k].shape_score
                                     : saturated.slope - (problem_.extra.power * loss)) /
          parameters[count];
    }
    const double value =
        saturated.value - loss + add_priors(points.subspan(k * size, size), parameters, gradient);
    if (!values.empty()) values[k] = std::isfinite(value) ? value : -kInfinity;
  }
}

double LogPosterior::add_priors(std::span<const double> point, std::span<const double> parameters,
                                double* gradient) const {
  double value = 0;
  for (const Prior& prior : problem_.priors) {
    const Bend bend = prior.at(dot(prior.direction, parameters), softness);
    value += bend.value;
    add_scaled(bend.slope, prior.direction, {gradient, point.size()});
  }
  for (std::size_t j = 0; j < point.size(); ++j) {
    if (!problem_.priors[j].positive) continue;
    value += jacobian * point[j];
    gradient[j] = (gradient[j] * parameters[j]) + jacobian;
  }
  return value;
}

std::optional<RootForm> LogPosterior::covariance_at(std::span<const double> parameters,
                                                    bool exact) {
  constexpr int kMostRounds = 6;
  const std::size_t count = problem_.coefficients();
  const double precision = problem_.precision_at(parameters.data());
  for (int round = 0; round < kMostRounds; ++round) {
    rows_->sum({.basis = basis_,
                .parameters = to_basis(
                    basis_, Vector(parameters.begin(), parameters.begin() + std::ptrdiff_t(count))),
                .shape = problem_.shape_at(parameters.data()),
                .information = exact ? Information::kHessian : Information::kExpected,
                .by_shape = problem_.has_free_shape()},
               sums_);
    BlockGram gram;
    gram.reset({count});
    for (std::size_t a = 0; a < count; ++a) {
      for (std::size_t b = a; b < count; ++b)
        gram.others[a][b] = precision * sums_.information.at(a, b);
    }
    std::vector<Vector> combinations;
    for (const Replacement& replacement : basis_)
      combinations.push_back(to_dense(replacement.combination, count));
    for (std::size_t j = 0; j < count; ++j) {
      const Prior& prior = problem_.priors[j];
      const Bend bend = prior.at(dot(prior.direction, parameters), softness);
      // At a mode, this is what the logarithm adds.
      const double curvature = (exact ? bend.curvature : bend.stand_in) +
                               (prior.positive ? jacobian / (parameters[j] * parameters[j]) : 0);
      Vector direction = to_dense(prior.direction, count);
      for (std::size_t r = 0; r < basis_.size(); ++r)
        direction[basis_[r].column] = dot(prior.direction, combinations[r]);
      for (const auto& [a, factor] : to_sparse(direction))
        add_scaled(curvature * factor, std::span(direction).subspan(a), gram.others[a] + a);
    }
    Cholesky cholesky;
    cholesky.factorise(gram, {}, {}, control_);
    if (cholesky.weak().empty()) return cholesky.inverse();
    if (exact && round > 0) break;
    replace_weak(cholesky.weak(), count, basis_);
  }
  return {};
}

std::optional<Matrix> LogPosterior::spread_at(std::span<const double> point, bool exact) {
  Vector parameters(point.begin(), point.end());
  problem_.to_parameters(parameters);
  const std::optional<RootForm> held = covariance_at(parameters, exact);
  if (!held) return {};
  const std::size_t count = problem_.coefficients();
  const RootForm covariance = to_design(basis_, *held);
  Matrix root(point.size(), point.size());
  for (std::size_t j = 0; j < count; ++j) std::copy_n(covariance.root[j], count, root[j]);
  if (count < point.size()) {
    const double power = problem_.extra.power;
    const double precision = problem_.precision_at(parameters.data());
    Vector cross(count);
    if (exact)
      add_scaled(power == 0 ? 1 : -power * precision, power == 0 ? sums_.shape_cross : sums_.score,
                 cross.data());
    const Vector tangent = held->times(cross);
    const double own = power == 0 ? sums_.totals.shape_information
                                  : saturated_.at(point[count]).curvature +
                                        (power * power * precision * sums_.totals.deviance / 2);
    const Bend prior = problem_.priors[count].at(parameters[count], softness);
    const double by_prior =
        parameters[count] * ((parameters[count] * prior.curvature) - prior.slope);
    const double curvature = exact ? own + by_prior - dot(tangent, cross.data())
                                   : std::abs(own) + std::abs(by_prior) + 0.1;
    if (!(curvature > 0)) return {};
    const Vector moves = to_design(basis_, tangent);
    for (std::size_t j = 0; j <= count; ++j)
      root[j][count] = (j < count ? -moves[j] : 1) / std::sqrt(curvature);
  }
  for (std::size_t j = 0; j < count; ++j) {
    for (std::size_t k = 0; k < point.size() && problem_.priors[j].positive; ++k)
      root[j][k] /= parameters[j];
  }
  return root;
}

}  // namespace expfam
