#pragma once

#include <span>
#include <vector>

#include "linalg/matrix.h"

namespace expfam {

/// A symmetric matrix as diag(diagonal^2) + root root'. Quadratic forms in it do not cancel.
struct RootForm {
  std::vector<double> diagonal;
  Matrix root;

  /// The square root of the diagonal element, also where that element would overflow.
  [[nodiscard]] double deviation(std::size_t index) const;
  /// The same for a combination, in which no index may occur twice. `scratch` is left holding its
  /// products with the axes.
  [[nodiscard]] double deviation(std::span<const Entry> combination,
                                 std::vector<double>& scratch) const;
  /// The matrix times v.
  [[nodiscard]] std::vector<double> times(std::span<const double> v) const;
};

/// L with L L' = the semidefinite matrix whose lower triangle is given: Cholesky's method, pivoted.
Matrix semidefinite_root(const Matrix& lower);

}  // namespace expfam
