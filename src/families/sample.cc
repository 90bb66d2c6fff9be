#include "families/sample.h"

#include <algorithm>
#include <numeric>

#include "base/constants.h"
#include "simd/special.h"

namespace expfam {

MeanAndVariance mean_and_variance(const Sample& sample) {
  double total = 0;
  double sum = 0;
  for (std::size_t i = 0; i < sample.size; ++i) {
    total += sample.weight(i);
    sum += sample.weight(i) * sample.points[i];
  }
  const double mean = sum / total;
  double squares = 0;
  for (std::size_t i = 0; i < sample.size; ++i) {
    squares += sample.weight(i) * (sample.points[i] - mean) * (sample.points[i] - mean);
  }
  return {mean, squares / total};
}

MeanAndVariance log_mean_and_variance(const Sample& sample) {
  Vector logs(sample.points, sample.points + sample.size);
  log_each(logs);
  return mean_and_variance({logs.data(), sample.size, 1, sample.weights});
}

Interval range_of(const Sample& sample) {
  // Several at once, since each comparison must wait for the one before it.
  constexpr std::size_t kWays = 8;
  std::array<double, kWays> low;
  std::array<double, kWays> high;
  low.fill(kInfinity);
  high.fill(-kInfinity);
  const auto note = [&](std::size_t k, double x) {
    low[k] = std::min(low[k], x);
    high[k] = std::max(high[k], x);
  };
  const std::size_t whole = sample.size - (sample.size % kWays);
  for (std::size_t first = 0; first < whole; first += kWays) {
    for (std::size_t k = 0; k < kWays; ++k) note(k, sample.points[first + k]);
  }
  for (std::size_t i = whole; i < sample.size; ++i) note(0, sample.points[i]);
  return {std::ranges::min(low), std::ranges::max(high)};
}

double sample_quantile(const Sample& sample, double level) {
  if (sample.weights == nullptr) {
    Vector points(sample.points, sample.points + sample.size);
    const double rank = level * double(sample.size);
    const auto place = points.begin() + std::ptrdiff_t(rank);
    std::ranges::nth_element(points, place);
    return rank > double(std::size_t(rank))
               ? *place
               : std::midpoint(*std::max_element(points.begin(), place), *place);
  }
  std::vector<std::pair<double, double>> points;
  for (std::size_t i = 0; i < sample.size; ++i)
    points.emplace_back(sample.points[i], sample.weights[i]);
  std::ranges::sort(points);
  double left = level * std::reduce(sample.weights, sample.weights + sample.size);
  std::size_t k = 0;
  while (k + 1 < points.size() && left > points[k].second) left -= points[k++].second;
  const bool between = k + 1 < points.size() && left == points[k].second;
  return between ? std::midpoint(points[k].first, points[k + 1].first) : points[k].first;
}

}  // namespace expfam
