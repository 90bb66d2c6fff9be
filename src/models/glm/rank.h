#pragma once

// Which columns depend on others, and a well-conditioned basis for the rest.
//
// This is Gram-Schmidt on demand. A Gram matrix cannot tell a dependent column from one that is
// merely ill-conditioned, since it holds only half of the digits. So such a column is replaced by
// its remainder, computed row by row, and the next pass measures that remainder in full precision.
// The result is as accurate as a QR factorisation's, and factors are never expanded.

#include <cstddef>
#include <span>
#include <vector>

#include "models/glm/rows.h"

namespace expfam {

struct Rank {
  Basis basis;
  /// The columns that depend on earlier ones, or that were omitted to begin with.
  std::vector<char> omitted;
  /// For each newly omitted column, a combination that is zero on every row that counts.
  std::vector<SparseVector> null;
  /// For each column, its entries in `null` that are more than rounding.
  std::vector<SparseVector> loadings;
  std::vector<double> magnitudes;
  /// The number of rows that count.
  double rows = 0;
};

/// `coefficients` come in as those of the design, and go out as those of the basis that give the
/// same linear predictor on the rows that count, with 0 for every omitted column.
Rank find_rank(RowSource& rows, const SetAside& set_aside, std::vector<char> omitted,
               std::vector<double>& coefficients, const Control& control);

/// Replaces each weak column of `basis` by its remainder.
void replace_weak(std::span<const WeakColumn> weak, std::size_t columns, Basis& basis);
/// Changes coefficients so that they give the same linear predictor after `replace_weak`.
void adjust_for(std::span<const WeakColumn> weak, std::vector<double>& coefficients);

/// Whether squares of a column with this largest |x| come near to overflow or underflow.
inline bool is_extreme(double magnitude) {
  return magnitude > 1e100 || (magnitude > 0 && magnitude < 1e-100);
}

/// `direction`, scaled so that its product with a row is at most about 1.
SparseVector scaled_to_rows(SparseVector direction, std::span<const double> magnitudes);

/// A covariance of the basis's coefficients as that of the design's.
RootForm to_design(const Basis& basis, RootForm covariance);

}  // namespace expfam
