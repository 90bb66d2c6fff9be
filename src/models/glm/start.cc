#include "models/glm/start.h"

#include <algorithm>
#include <cmath>

#include "linalg/products.h"
#include "solve/newton.h"

namespace expfam {
namespace {

double half_deviance(RowSource& rows, PassRequest& request, std::span<const double> point,
                     PassSums& sums, std::span<double> gradient) {
  request.parameters.assign(point.begin(), point.end());
  rows.sum(request, sums);
  std::ranges::transform(sums.score, gradient.begin(), std::negate());
  return sums.totals.deviance / 2;
}

/// Half the sum of squares by which the linear predictors miss the request's aim.
class Miss final : public Objective {
 public:
  Miss(RowSource& rows, const PassRequest& fit, std::span<const char> omitted,
       const Control& control)
      : request{.basis = fit.basis, .shape = fit.shape, .set_aside = fit.set_aside},
        rows_(rows),
        omitted_(omitted),
        control_(control) {}

  double evaluate(std::span<const double> point, bool with_curvature,
                  std::span<double> gradient) override {
    request.information = with_curvature ? Information::kExpected : Information::kNone;
    return half_deviance(rows_, request, point, sums_, gradient);
  }
  bool factorise() override {
    cholesky_.factorise(sums_.information, omitted_, {}, control_);
    return true;  // weak columns only sit this step out
  }
  void solve(std::span<double> v) const override { cholesky_.solve(v); }
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    return {decrement / ((1e-3 * sums_.totals.deviance) + 1e-300)};
  }

  PassRequest request;

 private:
  RowSource& rows_;
  std::span<const char> omitted_;
  const Control& control_;
  PassSums sums_;
  Cholesky cholesky_;
};

/// Half the deviance, whose curvature is taken as if the centred columns were uncorrelated. A ridge
/// too light to move an estimate keeps separated columns where their drift can still be seen.
class Uncoupled final : public Objective {
 public:
  Uncoupled(RowSource& rows, const PassRequest& fit, const Vector& start)
      : request_{.parameters = start, .shape = fit.shape, .set_aside = fit.set_aside}, rows_(rows) {
    factorise();
    const double light = 1e-13 * spread_.weight;
    for (const double variance : spread_.variance) ridge_.push_back(light * variance);
  }

  double evaluate(std::span<const double> point, bool /*with_curvature*/,
                  std::span<double> gradient) override {
    double value = half_deviance(rows_, request_, point, sums_, gradient);
    for (std::size_t j = 0; j < point.size(); ++j) {
      gradient[j] += ridge_[j] * point[j];
      value += ridge_[j] * point[j] * point[j] / 2;
    }
    return std::isnan(value) ? kInfinity : value;
  }
  bool factorise() override {
    PassRequest request = request_;
    request.information = Information::kExpected;
    spread_ = rows_.sum_spread(request)[0];
    return true;
  }
  void solve(std::span<double> v) const override {
    const double common = std::exchange(v[0], v[0] / spread_.weight);
    for (std::size_t j = 1; j < v.size(); ++j) {
      const double information = (spread_.weight * spread_.variance[j]) + ridge_[j];
      v[j] = information > 0 ? (v[j] - (spread_.mean[j] * common)) / information : 0;
      v[0] -= spread_.mean[j] * v[j];
    }
  }
  /// Far below the final tolerance, since this curvature hides the flattest directions.
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    return {std::sqrt(decrement * double(rows_.shape().rows) / sums_.totals.pearson) / 1e-8};
  }

 private:
  PassRequest request_;
  RowSource& rows_;
  PassSums sums_;
  Spread spread_;
  Vector ridge_;
};

}  // namespace

bool start_by_gradients(RowSource& rows, const PassRequest& request, const Regression& regression,
                        Vector& point) {
  constexpr int kRound = 100;
  const SourceShape& shape = rows.shape();
  const auto steps = int(std::min(curvature_cost(shape) / 2, 1000.0));
  if (steps < kRound || !shape.intercept || shape.held_rows > 0 || regression.quadratic() ||
      regression.bounded() || regression.has_classes()) {
    return false;
  }
  PassRequest remaining = request;
  Vector reached = point;
  double deviance = kInfinity;
  for (int left = steps; left > 0; left -= kRound) {
    Uncoupled objective(rows, remaining, reached);
    const NewtonSummary summary = minimise(objective, reached,
                                           {.curvature = NewtonOptions::Curvature::kApproximate,
                                            .curvature_cost = 2,
                                            .needs_final_curvature = false,
                                            .max_iterations = std::min(left, kRound)});
    // Rows that were set aside wrongly can be carried back and far beyond their responses.
    PassSums all;
    rows.sum({.parameters = reached, .shape = request.shape}, all);
    if (!(all.totals.deviance <= deviance + (1e-6 * std::abs(deviance)))) return false;
    deviance = all.totals.deviance;
    if (summary.stop == NewtonSummary::Stop::kConverged) {
      point = std::move(reached);
      return true;
    }
    // Separated rows never settle, and would spoil the secants for the rest.
    remaining.set_aside.pushes = {{reached, kAstray}};
    add_scaled(-1, point, remaining.set_aside.pushes[0].direction.data());
  }
  return false;
}

double central_predictor(const Regression& regression, const ResponseSums& response) {
  const Interval means = regression.means;
  const double size = response.weighted_size / response.weight;
  for (const double mean : {response.weighted_response / response.weight, size, 0.5}) {
    const double eta = regression.link->apply(mean);
    if (mean > means.lower && mean < means.upper && std::isfinite(eta)) return eta;
  }
  return regression.link->apply(means.lower + 1);
}

Vector flat_start(const SourceShape& shape, const Regression& regression,
                  const ResponseSums& response) {
  Vector point(shape.columns);
  for (std::size_t k = 0; k < regression.predictors && shape.intercept; ++k) {
    point[k * shape.columns / regression.predictors] =
        regression.has_classes()
            ? std::log(std::max(response.classes[k + 1], 1e-9 * response.weight) /
                       std::max(response.classes[0], 1e-9 * response.weight))
            : central_predictor(regression, response) -
                  (response.weighted_offset / response.weight);
  }
  return point;
}

// A subsample's curvature is off by about sqrt(columns / rows), which is then the rate at which
// steps with it converge. It is poor for rare levels, so with factors a subsample only gives a
// start, and only if the full curvature is costly. The time is flat around these settings.
std::size_t subsample_interval(const SourceShape& shape, const Regression& regression) {
  constexpr double kLeastCost = 4e6;
  if (regression.quadratic() || regression.bounded()) return 1;

  const auto thin = std::size_t(std::ranges::count(shape.thin, 1));
  if (shape.held_rows > 0) return shape.held_rows >= 1000 + (4 * shape.columns) ? 2 : 1;
  if (shape.information_cost < kLeastCost) return 1;
  if (thin > 0 && curvature_cost(shape) < 2.2) return 1;
  const std::size_t least_rows = 2000 + (8 * (shape.columns - thin)) + (60 * thin);
  const std::size_t every = std::min<std::size_t>(thin > 0 ? 24 : 8, shape.rows / least_rows);
  return every >= 4 ? every : 1;
}

double curvature_cost(const SourceShape& shape) {
  constexpr double kNegligible = 1e6;
  return shape.information_cost > kNegligible ? shape.information_cost / shape.gradient_cost : 1;
}

void start_level(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                 const Regression& regression, const ResponseSums& response, Vector& point,
                 const Control& control) {
  constexpr double kFar = 3;
  if (regression.link->facts().name != "log" || regression.bounded() || point.empty()) return;
  const double centre = central_predictor(regression, response);
  if (std::abs(centre - (response.weighted_offset / response.weight)) < kFar) return;
  Miss miss(rows, request, omitted, control);
  miss.request.aim = {centre, centre};
  minimise(miss, point, {.max_iterations = 1});
}

void start_at_response(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                       std::vector<double>& point, const Control& control) {
  Miss miss(rows, request, omitted, control);
  miss.request.about_response = true;
  minimise(miss, point, {.max_iterations = 3});
}

bool find_valid_start(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                      Interval valid, double centre, std::vector<double>& point,
                      const Control& control) {
  Miss miss(rows, request, omitted, control);
  std::vector<double> gradient(point.size());
  // The aim is first the centre itself, and then widens towards all that is valid.
  for (double margin = 1; margin > 1e-9; margin /= 10) {
    const auto towards = [&](double end) {
      return margin == 1 ? centre : (std::isinf(end) ? end : std::lerp(end, centre, margin));
    };
    miss.request.aim = {towards(valid.lower), towards(valid.upper)};
    minimise(miss, point, {.max_iterations = 30});
    miss.request.aim.reset();
    if (std::isfinite(miss.evaluate(point, false, gradient))) return true;
  }
  return false;
}

}  // namespace expfam
