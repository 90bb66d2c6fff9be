#include "families/polar.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/quadrature/gauss.hpp>

#include "base/constants.h"
#include "linalg/products.h"
#include "simd/special.h"
#include "solve/roots.h"

namespace expfam {

Polar::Polar(double dimensions, double concentration) : d(dimensions), kappa(concentration) {
  // The angle's density is sin^(d-2) exp(kappa cos). Two Gauss rules cover each side of its mode.
  using Rule = boost::math::quadrature::gauss<double, 30>;
  constexpr std::size_t kNodes = 60;
  constexpr double kReach = 12.5;  // in widths of the peak; the density there is below 1e-16
  const double half = (d - 2) / 2;
  const double root = std::hypot(half, kappa);
  const double mode =
      half == 0 ? 0 : std::atan2(std::sqrt(2 * half) * std::sqrt(half + root), kappa);
  const double reach = kReach / std::sqrt(half == 0 ? kappa : 2 * root);
  const std::array sides{-std::min(mode, reach), std::min(kPi - mode, reach)};

  std::array<double, kNodes> angle;
  std::array<double, kNodes> drop;  // 1 - cos
  std::array<double, kNodes> mass;
  for (std::size_t k = 0; k < kNodes; ++k) {
    const double node = 0.5 + (Rule::abscissa()[k / 4] * (k % 2 == 0 ? 0.5 : -0.5));
    angle[k] =
        half == 0 ? sides[1] * (node + double(k / 2 % 2)) / 2 : mode + (sides[k / 2 % 2] * node);
    drop[k] = angle[k] / 2;
  }
  sin_each(drop);
  for (std::size_t k = 0; k < kNodes; ++k) {
    drop[k] = 2 * drop[k] * drop[k];
    mass[k] = angle[k];
  }
  sin_each(mass);
  const std::array<double, kNodes> sine = mass;
  log_each(mass);
  for (std::size_t k = 0; k < kNodes; ++k) mass[k] = ((d - 2) * mass[k]) - (kappa * drop[k]);
  const double top = std::ranges::max(mass);
  for (double& height : mass) height -= top;
  exp_each(mass);
  double total = 0;
  for (std::size_t k = 0; k < kNodes; ++k) {
    mass[k] *= Rule::weights()[k / 4] * (half == 0 ? sides[1] / 4 : std::abs(sides[k / 2 % 2]) / 2);
    total += mass[k];
  }
  const auto mean_of = [&](const auto& function) {
    double sum = 0;
    for (std::size_t k = 0; k < kNodes; ++k) sum += mass[k] * function(k);
    return sum / total;
  };
  log_area = top + std::log(2 * total) + ((d - 1) / 2 * std::log(kPi)) - log_gamma((d - 1) / 2);
  shortfall = mean_of([&](std::size_t k) { return drop[k]; });
  along = mean_of([&](std::size_t k) { return (drop[k] - shortfall) * (drop[k] - shortfall); });
  across = mean_of([&](std::size_t k) { return sine[k] * sine[k]; }) / (d - 1);
  mean_square_angle = mean_of([&](std::size_t k) { return angle[k] * angle[k]; });
  length = shortfall < 0.5 ? 1 - shortfall : kappa * across;  // by parts
}

Vector Polar::covariance(const View& direction) const {
  Vector matrix;
  for (std::size_t i = 0; i < direction.size; ++i) {
    for (std::size_t j = 0; j < direction.size; ++j) {
      const double product = direction[i] * direction[j];
      matrix.push_back((along * product) + (across * ((i == j ? 1 : 0) - product)));
    }
  }
  return matrix;
}

double Polar::divergence(const Polar& other, double turn) const {
  const double step = other.kappa - kappa;
  const auto bend = [&](double s) { return (1 - s) * step * Polar(d, kappa + (s * step)).along; };
  const double sideways = other.kappa * length * turn;
  if (step == 0) return sideways;
  if (std::abs(step) > 0.1 * (1 + kappa))
    return sideways + other.log_area - log_area + (step * shortfall);
  return sideways + (step * boost::math::quadrature::gauss<double, 7>::integrate(bend, 0.0, 1.0));
}

Summary centre_directions(const Vector& mean) { return {mean, {1 - dot(mean, mean.data())}}; }

double match_concentration(const Summary& points) {
  const auto d = double(points.mean.size());
  const double length = std::sqrt(dot(points.mean, points.mean.data()));
  const double spread = std::reduce(points.gap.begin(), points.gap.end());  // 1 - length^2
  if (!(spread > 0)) return spread == 0 ? kInfinity : kNaN;
  const auto excess = [&](double kappa) {
    const Polar polar(d, kappa);
    return std::log(polar.length / length * spread / (polar.shortfall * (1 + length)));
  };
  // The bounds of Tanabe, Fukumizu, Oba, Takenouchi and Ishii (2007), "Parameter estimation for von
  // Mises-Fisher distributions".
  return length == 0
             ? 0
             : find_root(excess, std::max(d - 2, 0.5) * length / spread, d * length / spread);
}

}  // namespace expfam
