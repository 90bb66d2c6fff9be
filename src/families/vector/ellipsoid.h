#pragma once

// A centre and a scale matrix, which the multivariate normal and t share.

#include "expfam/family.h"

namespace expfam {

struct Ellipsoid {
  /// Appends what `Ellipsoid` needs to values whose last two are the centre and the matrix.
  static void prepare(Values& values);
  /// `k` is the centre's place.
  Ellipsoid(const Parameters& p, std::size_t k)
      : centre(p[k]),
        matrix(p[k + 1]),
        root(p[k + 2]),
        whitener(p[k + 3]),
        log_volume(p[k + 4][0]) {}

  void squared_distances(const double* x, std::span<double> out) const;
  /// Normal points, each with its offset from the centre times its entry of `stretch`, if given.
  void draw(Stream stream, const double* stretch, std::span<double> out) const;

  View centre;
  View matrix;
  /// The Cholesky factor, its inverse, and the logarithm of its determinant.
  View root;
  View whitener;
  double log_volume;
};

}  // namespace expfam
