#pragma once

// Linear feasibility, as the distance from a point to the cone of some vectors.

#include <cstddef>
#include <span>
#include <vector>

#include "expfam/control.h"
#include "linalg/matrix.h"

namespace expfam {

/// Angles below this are rounding. It leaves room for a predictor such as a timestamp, whose
/// offset alone squeezes all the rows into an angle of 1e-8.
inline constexpr double kSmallestAngle = 1e-12;

struct ConeProjection {
  /// The target less the nearest point of the cone. No generator has a positive product with it.
  std::vector<double> residual;
  /// The generators that the nearest point is a positive combination of.
  std::vector<std::size_t> support;
  bool inside = false;
};

/// Non-negative least squares (Lawson and Hanson 1974), for generators of about unit length.
ConeProjection project_on_cone(std::span<const SparseVector> generators, std::vector<double> target,
                               const Control& control);

/// One side of Gordan's alternative: either a direction that has a positive product with every
/// generator, or some generators that a positive combination cancels.
struct Alternative {
  std::vector<double> direction;
  std::vector<std::size_t> cancelling;
};

Alternative find_direction(std::span<const SparseVector> generators, std::size_t dimension,
                           const Control& control);

/// `vector` scaled to length 1.
SparseVector normalised(SparseVector vector);

}  // namespace expfam
