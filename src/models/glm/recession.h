#pragma once

// The directions in which coefficients can move without changing any finite fitted value: freely,
// where columns are aliased, and within a cone, under separation.

#include <cstddef>
#include <span>
#include <vector>

#include "base/constants.h"
#include "expfam/control.h"
#include "linalg/matrix.h"

namespace expfam {

/// A row's products with some directions, each scaled so that those products are at most about 1.
class Projector {
 public:
  Projector(std::span<const SparseVector> directions, std::size_t columns);

  struct Scratch {
    /// In: the row.
    std::vector<Entry> row;
    std::vector<double> sums;
    std::vector<double> sizes;
    std::vector<std::size_t> touched;
  };

  /// The products that are more than rounding, times `sign`, scaled to length 1.
  SparseVector project(Scratch& scratch, double sign = 1) const;

 private:
  std::size_t dimension_;
  std::vector<SparseVector> by_column_;
};

/// The likelihood rises towards its supremum along every direction that moves each separated row
/// towards its edge and no other row at all.
struct Separation {
  /// A basis of the directions that move no other row. Empty if there is no separation.
  std::vector<SparseVector> directions;
  /// The separated rows, signed and projected on that basis: those with the least products with
  /// `centre`, which is a direction in the midst of the cone. They are sorted.
  std::vector<SparseVector> rows;
  std::vector<double> centre;
  /// All separated rows that are not listed have at least this product.
  double margin = kInfinity;

  /// The limit of the linear predictor of a row with that projection: infinite if the directions
  /// agree on its sign, else NaN.
  [[nodiscard]] double limit(SparseVector projection, const Control& control) const;
};

}  // namespace expfam
