#pragma once

// The angle from the mean direction, on a sphere in d dimensions with a density proportional to
// exp(kappa cos angle). It is all that the von Mises and von Mises-Fisher families need, and its
// moments by quadrature stand in for ratios of Bessel functions, which cancel.

#include "expfam/family.h"

namespace expfam {

struct Polar {
  Polar(double dimensions, double concentration);

  [[nodiscard]] double entropy() const { return log_area + (kappa * shortfall); }
  /// Of the point.
  [[nodiscard]] Vector covariance(const View& direction) const;
  /// KL(this || other), where `turn` is 1 less the cosine between their directions.
  [[nodiscard]] double divergence(const Polar& other, double turn) const;

  double d;
  double kappa;
  /// log of the integral of exp(kappa (cos angle - 1)) over the sphere.
  double log_area;
  /// The mean cosine, and 1 minus it.
  double length;
  double shortfall;
  /// The variance along the mean direction, and along any other.
  double along;
  double across;
  double mean_square_angle;
};

/// The carriers of these families are the coordinates, with `Gap::kSquare`.
Summary centre_directions(const Vector& mean);
double match_concentration(const Summary& points);

}  // namespace expfam
