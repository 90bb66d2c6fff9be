#include "models/glm/bayes/loo.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/glm/bayes/importance.h"
#include "models/glm/pass.h"
#include "simd/special.h"

namespace expfam {
namespace {

constexpr std::size_t kRows = 64;
constexpr std::size_t kMostDraws = 4000;

double log_sum_exp(Vector values) {
  const double top = std::ranges::max(values);
  for (double& value : values) value -= top;
  exp_each(values);
  return top + std::log(std::reduce(values.begin(), values.end()));
}

}  // namespace

std::pair<double, double> sum_with_error(std::span<const double> values,
                                         std::span<const double> frequency) {
  const double count = std::reduce(frequency.begin(), frequency.end());
  const double sum = dot(values, frequency.data());
  double squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    squares += frequency[i] * std::pow(values[i] - (sum / count), 2);
  return {sum, std::sqrt(squares * count / (count - 1))};
}

Loo leave_one_out(const BayesProblem& problem, std::span<const double> draws,
                  const Control& control) {
  const Observations& observations = problem.training.observations();
  const std::size_t size = problem.size();
  const std::size_t rows = problem.design.rows;
  Layout layout(problem.design);
  std::vector<const double*> points;
  const std::size_t stride = size * divide_up(draws.size() / size, kMostDraws);
  for (std::size_t first = 0; first < draws.size(); first += stride)
    points.push_back(&draws[first]);
  std::vector<PassRequest> requests;
  for (const double* point : points) {
    requests.push_back({.parameters = Vector(point, point + problem.coefficients()),
                        .shape = problem.shape_at(point),
                        .detail = Detail::kDeviance});
  }
  std::vector<PassPlan> plans;
  for (const PassRequest& request : requests)
    plans.emplace_back(layout, problem.training.likelihood(), request);

  Loo loo{.pointwise = Vector(rows), .frequency = Vector(rows, 1)};
  if (!observations.frequency.empty()) observations.frequency.copy(0, rows, loo.frequency.data());
  Vector within(rows);
  Vector shapes(rows);
  for_each_chunk(
      control, "leaving rows out", divide_up(rows, kRows),
      [&](std::size_t chunk, std::size_t /*worker*/) {
        const std::size_t first = chunk * kRows;
        const std::size_t count = std::min(kRows, rows - first);
        PassWorker pass(layout, observations, problem.training.likelihood());
        pass.load(plans[0], first, count);
        std::vector<Vector> logs(count, Vector(points.size()));
        TileArray deviances;
        RowBlock saturated{};
        for (std::size_t k = 0; k < points.size(); ++k) {
          RowTotals unused;
          pass.evaluate(plans[k], &unused, deviances.data());
          const double precision = problem.precision_at(points[k]);
          if (problem.regression.form != nullptr && (k == 0 || !problem.extra.name.empty())) {
            saturate(observations, *problem.regression.form,
                     problem.regression.shape_facts.name == "theta" ? requests[k].shape : precision,
                     first, {saturated.data(), count});
          }
          for (std::size_t i = 0; i < count; ++i)
            logs[i][k] = (saturated[i] - (precision * deviances[i] / 2)) / loo.frequency[first + i];
        }
        for (std::size_t i = 0; i < count; ++i) {
          Vector weights(points.size());
          add_scaled(-1, logs[i], weights.data());
          shapes[first + i] =
              std::isfinite(dot(weights, weights.data())) ? pareto_smooth(weights) : kInfinity;
          within[first + i] = log_sum_exp(logs[i]) - std::log(double(points.size()));
          add_scaled(1, weights, logs[i].data());
          loo.pointwise[first + i] =
              log_sum_exp(std::move(logs[i])) - log_sum_exp(std::move(weights));
        }
      });
  std::tie(loo.elpd, loo.std_error) = sum_with_error(loo.pointwise, loo.frequency);
  loo.parameters = dot(within, loo.frequency.data()) - loo.elpd;
  loo.unreliable = std::ranges::count_if(shapes, [](double shape) { return !(shape <= 0.7); });
  return loo;
}

}  // namespace expfam
