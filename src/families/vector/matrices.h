#pragma once

// What the families of random matrices share.

#include <cmath>

#include "families/domains.h"
#include "linalg/square.h"
#include "linalg/vectors.h"

namespace expfam {

/// The Cholesky factor of a point; empty unless the point is symmetric and positive definite.
inline Vector root_of_point(std::span<const double> x) {
  const std::size_t d = side_of(x.size());
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double skew = x[(i * d) + j] - x[(j * d) + i];
      if (!(skew * skew <= kRounded * kRounded * x[i * (d + 1)] * x[j * (d + 1)])) return {};
    }
  }
  return lower_root(x);
}

/// -2 times a natural parameter, of which only the sum of each entry and its mirror image matters.
inline Vector from_natural_matrix(std::span<const double> a) {
  const std::size_t d = side_of(a.size());
  return for_entries(d, d, [&](auto i, auto j) { return -(a[(i * d) + j] + a[(j * d) + i]); });
}

/// The Cholesky factors of draws from the Wishart with these parameters.
void draw_wishart_roots(const Parameters& p, Stream stream, std::span<double> out);

/// The parameters from `first` on, which are those of a family that this one is built on.
inline Parameters from_entry(const Parameters& p, std::size_t first) {
  Parameters rest;
  for (std::size_t k = first; k < p.size(); ++k) rest.add(p[k]);
  return rest;
}

}  // namespace expfam
