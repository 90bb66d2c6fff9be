#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "expfam/control.h"
#include "linalg/block_gram.h"
#include "linalg/root_form.h"

namespace expfam {

/// A column that the factorisation left out, because the columns before it explain nearly all of
/// it.
struct WeakColumn {
  std::size_t column;
  /// The column (with coefficient 1) less its projection on those before it.
  SparseVector remainder;
  /// An upper bound on the squared length of that remainder.
  double bound;
};

/// The Cholesky factorisation of a Gram matrix, with the diagonal run eliminated first. It leaves
/// out, and lists, any column that would cost the inverse more than about six digits.
class Cholesky {
 public:
  /// Columns flagged in `omitted` are treated as absent. A column whose squared remainder is at
  /// most its `floors` entry is weak too. Either span may be empty.
  void factorise(const BlockGram& gram, std::span<const char> omitted,
                 std::span<const double> floors, const Control& control);

  [[nodiscard]] const std::vector<WeakColumn>& weak() const { return weak_; }

  /// v = inverse * v. Columns that were left out get 0.
  void solve(std::span<double> v) const;

  [[nodiscard]] RootForm inverse(const Control& control = {}) const;

  /// The factor by which relative errors in the matrix can grow in its inverse: the largest
  /// eigenvalue of the inverse correlation matrix, estimated from below. For a matrix with no run.
  [[nodiscard]] double sensitivity() const;

 private:
  void project(const BlockGram& gram, std::span<const char> omitted);
  void eliminate_run(const BlockGram& gram, const Control& control);
  /// Subtracts from these rows their shares of the finished ones from `top` on.
  void update(std::size_t top, std::size_t first, std::size_t rows, const Control& control);
  void finish_row(std::size_t row, bool omitted, double floor);
  /// out += the projection times `others`.
  void add_projected(const double* others, std::span<double> out) const;
  /// A combination of the other columns, with the run's columns added that make it orthogonal to
  /// them.
  [[nodiscard]] std::vector<double> with_run(const double* combination) const;

  Partition partition_;
  std::vector<double> run_inverse_;
  // Of each other column on the run; as lists where few are not 0, as between two large factors.
  Matrix projection_;
  std::vector<SparseVector> sparse_projection_;
  Matrix upper_;  // R, where R'R is the Schur complement
  Matrix lower_;  // the inverse of R'
  std::vector<double> lengths_;
  std::vector<WeakColumn> weak_;
};

}  // namespace expfam
