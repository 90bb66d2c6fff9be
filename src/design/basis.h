#pragma once

#include <cstddef>
#include <vector>

#include "linalg/matrix.h"

namespace expfam {

/// A combination of the design's columns that stands in for one of them.
struct Replacement {
  std::size_t column;
  SparseVector combination;
};

/// The columns that a solver works with: the design's own, but for a few replacements. Replacing a
/// column by what the earlier ones leave of it cures ill-conditioning of any origin, such as a
/// timestamp's offset or a high power, and leaves the fitted model the same.
using Basis = std::vector<Replacement>;

/// Coefficients of the basis as coefficients of the design.
inline std::vector<double> to_design(const Basis& basis, const std::vector<double>& coefficients) {
  std::vector<double> result = coefficients;
  for (const Replacement& replacement : basis) result[replacement.column] = 0;
  for (const Replacement& replacement : basis) {
    add_scaled(coefficients[replacement.column], replacement.combination, result);
  }
  return result;
}

inline SparseVector to_design(const Basis& basis, const SparseVector& coefficients,
                              std::size_t columns) {
  return basis.empty() ? coefficients
                       : to_sparse(to_design(basis, to_dense(coefficients, columns)));
}

}  // namespace expfam
