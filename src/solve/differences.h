#pragma once

// The minimum of a smooth function of a few variables, and its curvature there, from its values
// alone.
//
// Finite differences are taken along the principal axes of the curvature, each so long that the
// function changes by a set amount. So the result keeps its digits however badly the variables are
// scaled or correlated.

#include <cstddef>
#include <span>
#include <vector>

namespace expfam {

/// The function, around a current point. Its changes should be in natural units, such as those of a
/// log-likelihood for each observation.
class Landscape {
 public:
  virtual ~Landscape() = default;

  /// The scale of each coordinate. For a logarithm or its like it is NaN, and moves stay below 1.
  [[nodiscard]] virtual std::vector<double> units() const = 0;
  /// Not finite outside the domain.
  virtual double value(std::span<const double> move) = 0;
  /// That of the terms that cancel in the value at the current point, if any do.
  virtual double cancelling_size() = 0;
  virtual void advance(std::span<const double> move) = 0;
  /// Rounds a move so that it, and small multiples of it, can be made exactly.
  virtual void snap(std::span<double> move) const = 0;
};

/// A principal axis, and the second derivative along it.
struct PrincipalAxis {
  std::vector<double> move;
  double curvature;
};

/// Advances to a local minimum. Empty if the function flattens out or falls for ever.
std::vector<PrincipalAxis> descend(Landscape& landscape);

/// The axes at a minimum whose value is 0, where the function keeps its relative accuracy.
std::vector<PrincipalAxis> axes_at_zero(Landscape& landscape);

}  // namespace expfam
