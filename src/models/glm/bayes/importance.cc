#include "models/glm/bayes/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/glm/bayes/whitened.h"
#include "simd/random.h"
#include "simd/special.h"

namespace expfam {
namespace {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return sum / double(values.size());
}

/// The shape and the scale, for rising excesses: Zhang and Stephens (2009).
std::pair<double, double> fit_pareto(std::span<const double> x) {
  const auto count = double(x.size());
  Vector logs(x.size());
  const auto shape_at = [&](double theta) {
    for (std::size_t i = 0; i < x.size(); ++i) logs[i] = -theta * x[i];
    log1p_each(logs);
    return mean_of(logs);
  };
  const std::size_t nodes = 30 + std::size_t(std::sqrt(count));
  const double quartile = x[std::size_t(std::lround(count / 4)) - 1];
  Vector thetas(nodes);
  Vector fits(nodes);
  for (std::size_t k = 0; k < nodes; ++k) {
    thetas[k] =
        (1 / x.back()) + ((1 - std::sqrt(double(nodes) / (double(k) + 0.5))) / (3 * quartile));
    const double shape = shape_at(thetas[k]);
    fits[k] = count * (std::log(-thetas[k] / shape) - shape - 1);
  }
  const double best = std::ranges::max(fits);
  for (double& fit : fits) fit = std::exp(fit - best);
  const double theta = dot(thetas, fits.data()) / (mean_of(fits) * double(nodes));
  const double shape = shape_at(theta);
  return {((count * shape) + 5) / (count + 10), -shape / theta};
}

/// Makes values of the whitened posterior into log-weights against the standard normal.
void to_weights(std::span<const double> z, std::span<double> values) {
  const std::size_t size = z.size() / values.size();
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] += (dot(z.subspan(k * size, size), &z[k * size]) + (double(size) * kLogTwoPi)) / 2;
}

}  // namespace

Vector opposite_draws(std::size_t pairs, std::size_t size, std::uint64_t seed, std::uint32_t use) {
  Vector z(2 * pairs * size);
  draw_normal({seed}, use, std::span(z).first(pairs * size));
  add_scaled(-1, std::span(z).first(pairs * size), z.data() + (pairs * size));
  return z;
}

double pareto_smooth(std::span<double> log_weights) {
  const auto count = double(log_weights.size());
  const auto tail = std::size_t(std::ceil(std::min(count / 5, 3 * std::sqrt(count))));
  std::vector<std::pair<double, std::size_t>> order;
  for (const double value : log_weights) order.emplace_back(value, order.size());
  const auto cut = order.end() - std::ptrdiff_t(tail) - 1;
  std::ranges::nth_element(order, cut);
  std::sort(cut, order.end());
  const double top = order.back().first;
  const double floor = std::exp(cut->first - top);
  Vector excesses(tail);
  for (std::size_t i = 0; i < tail; ++i)
    excesses[i] = std::exp(cut[std::ptrdiff_t(i) + 1].first - top) - floor;
  if (floor > 1 - 1e-9) return 0;  // the weights are equal
  const auto [shape, scale] = fit_pareto(excesses);
  if (!std::isfinite(shape + scale)) return floor > 0.5 ? 0 : kInfinity;
  for (std::size_t i = 0; i < tail; ++i) {
    const double quantile =
        scale / shape * std::expm1(-shape * std::log1p(-(double(i) + 0.5) / double(tail)));
    log_weights[cut[std::ptrdiff_t(i) + 1].second] =
        top + std::min(std::log(floor + quantile), 0.0);
  }
  return shape;
}

// By Stein's identity, the moments of the log-weight's gradient along a parameter give the errors
// of that parameter's moments. They are far less noisy than the weighted draws would be.
Discrepancy check_normal(Team& team, const Gaussian& gaussian, std::size_t pairs,
                         std::uint64_t seed) {
  const std::size_t size = gaussian.centre.size();
  const Vector z = opposite_draws(pairs, size, seed, 1);
  Vector weights(2 * pairs);
  Vector forces(z.size());
  team.evaluate(gaussian, z, weights, forces);
  to_weights(z, weights);
  add_scaled(1, z, forces.data());
  if (!std::isfinite(mean_of(weights) + mean_of(forces))) return {};
  Discrepancy result{0, std::sqrt(variance_of(weights)), 0, 0, 0, 0, Vector(size)};
  result.pareto_k = pareto_smooth(weights);
  const double share = 1 / double(weights.size());
  add_transposed_product({weights.size(), forces.data(), size, size},
                         Vector(weights.size(), share).data(), result.shift.data());
  const Gaussian axes{Vector(size), gaussian.root};
  Vector moves;
  Vector pulls;
  axes.place(z, moves);
  axes.place(forces, pulls);
  for (std::size_t j = 0; j < size; ++j) {
    const double deviation = std::sqrt(dot({gaussian.root[j], size}, gaussian.root[j]));
    double mean = 0;
    for (std::size_t k = j; k < z.size(); k += size) mean += share * pulls[k] / deviation;
    std::array<double, 3> sums{};
    for (std::size_t k = j; k < z.size(); k += size) {
      const double x = moves[k] / deviation;
      const double pull = (pulls[k] / deviation) - mean;
      add_scaled(share * pull, std::array{x, (x * x) - 1, pull}, sums.data());
    }
    result.mean_error = std::max(result.mean_error, std::abs(mean));
    result.sd_error = std::max(result.sd_error, std::abs(sums[0]) / 2);
    result.skew_error = std::max(result.skew_error, std::abs(sums[1]) / 2);
    result.noise = std::max(result.noise, std::sqrt(sums[2] / double(pairs)));
  }
  return result;
}

Evidence bridge(Team& team, const Gaussian& gaussian, std::span<const Chain> chains,
                double effective, std::size_t count, std::uint64_t seed) {
  Vector z(count * gaussian.centre.size());
  draw_normal({seed}, 2, z);
  Vector proposed(count);
  team.evaluate(gaussian, z, proposed, {});
  to_weights(z, proposed);
  Vector drawn;
  for (const Chain& chain : chains) {
    drawn.insert(drawn.end(), chain.values.begin(), chain.values.end());
    to_weights(chain.draws, std::span(drawn).last(chain.values.size()));
  }
  const double odds = effective / double(count);
  Evidence evidence{mean_of(drawn), 0};
  Vector above(count);
  Vector below(drawn.size());
  for (double change = 1, round = 0; std::abs(change) > 1e-4 && round < 200; ++round) {
    for (std::size_t k = 0; k < count; ++k) above[k] = evidence.value - proposed[k];
    for (std::size_t k = 0; k < drawn.size(); ++k) below[k] = drawn[k] - evidence.value;
    exp_each(above);
    exp_each(below);
    for (double& value : above) value = 1 / (odds + value);
    for (double& value : below) value = 1 / ((odds * value) + 1);
    evidence.value += change = std::log(mean_of(above) / mean_of(below));
  }
  evidence.error = std::sqrt((variance_of(above) / std::pow(mean_of(above), 2) / double(count)) +
                             (variance_of(below) / std::pow(mean_of(below), 2) / effective));
  return evidence;
}

}  // namespace expfam
