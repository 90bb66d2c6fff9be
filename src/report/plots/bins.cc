#include "report/plots/bins.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/vectors.h"

namespace expfam {

Bins::Bins(Vector values)
    : whole_(std::ranges::all_of(values, [](double x) { return x == std::round(x); })) {
  std::erase_if(values, [](double x) { return !std::isfinite(x); });
  if (values.empty()) return;
  std::ranges::sort(values);
  const std::size_t tail = values.size() / 100;
  const double reach = (values[values.size() - 1 - tail] - values[tail]) / 2;
  const auto first =
      reach > 0 ? std::ranges::lower_bound(values, values[tail] - reach) : values.begin();
  const auto end = reach > 0
                       ? std::ranges::upper_bound(values, values[values.size() - 1 - tail] + reach)
                       : values.end();
  outside_ = 1 - (double(end - first) / double(values.size()));
  const double span = end[-1] - *first;
  const double wanted = std::clamp(3.5 * std::cbrt(double(values.size())), 6.0, 50.0);
  lower_ = *first - (whole_ || span == 0 ? 0.5 : 0);
  width_ = whole_      ? (span < 40 ? 1 : std::ceil((span + 1) / wanted))
           : span == 0 ? 1
                       : span * (1 + 1e-9) / std::floor(wanted);
  count_ = std::size_t((end[-1] - lower_) / width_) + 1;
}

Vector Bins::densities(const Vector& values) const {
  Vector heights(count_);
  for (const double value : values) {
    const double place = (value - lower_) / width_;
    if (place >= 0 && place < double(count_))
      heights[std::size_t(place)] += 1 / (width_ * double(values.size()));
  }
  return heights;
}

Vector Bins::middles() const {
  return for_entries(1, count_,
                     [&](auto, auto k) { return lower_ + ((double(k) + 0.5) * width_); });
}

Marks Bins::bars(const Vector& values) const {
  Marks bars{middles(), densities(values), middles(), Vector(count_)};
  for (double& x : bars.x) x -= width_ * (single() ? 0.4 : 0.5);
  for (double& x : bars.x2) x += width_ * (single() ? 0.4 : 0.5);
  return bars;
}

Marks Bins::curve(const Distribution& distribution, double weight) const {
  const bool discrete = distribution.family().facts().discrete();
  const double margin = width_ / 8;  // a density may be infinite at the end
  Marks curve{discrete
                  ? middles()
                  : even_grid({lower_ + margin, lower_ + (width_ * double(count_)) - margin}, 200)};
  for (const double x : curve.x) {
    curve.y.push_back(weight * (discrete && !single() ? (distribution.cdf(x + (width_ / 2)) -
                                                         distribution.cdf(x - (width_ / 2))) /
                                                            width_
                                                      : distribution.pdf(x)));
  }
  return curve;
}

std::string Bins::omission() const {
  return outside_ > 0 ? compose(" The farthest {:.2g}% are not shown.", 100 * outside_) : "";
}

Axis Bins::axis(const Coordinate& column) const {
  std::string title = column.name;
  if (!column.levels.empty()) title += compose(" (0, 1, ... are {})", list_of(column.levels));
  return {title, column.dated ? Scale::kDays : whole_ ? Scale::kWhole : Scale::kLinear};
}

Axis Bins::height() const { return {single() ? "share" : "density", Scale::kFromZero}; }

Marks quantile_pairs(Vector values, const Distribution& reference) {
  std::erase_if(values, [](double x) { return std::isnan(x); });
  std::ranges::sort(values);
  const std::size_t n = values.size();
  Marks pairs;
  for (std::size_t i = 0; i < n; i += 1 + (std::min(i, n - 1 - i) / 40)) {
    pairs.x.push_back(reference.quantile((double(i) + 0.5) / double(n)));
    pairs.y.push_back(values[i]);
  }
  return pairs;
}

Vector every_few(const Vector& values, std::size_t most) {
  const std::size_t count = std::min(most, values.size());
  return for_entries(1, count, [&](auto, auto k) { return values[k * values.size() / count]; });
}

Vector column_of(const Sample& points, std::size_t j) {
  return for_entries(1, points.size,
                     [&](auto, auto i) { return points.points[(i * points.width) + j]; });
}

}  // namespace expfam
