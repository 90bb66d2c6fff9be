#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "expfam/control.h"
#include "linalg/matrix.h"

namespace expfam {

/// A run of mutually orthogonal columns, such as a factor's, among all the others.
struct Partition {
  std::size_t columns = 0;
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] bool in_run(std::size_t column) const { return column - first < count; }
  [[nodiscard]] std::size_t others() const { return columns - count; }
  /// A column's index among the others, and back.
  [[nodiscard]] std::size_t other_of(std::size_t column) const {
    return column < first ? column : column - count;
  }
  [[nodiscard]] std::size_t column_of(std::size_t other) const {
    return other < first ? other : other + count;
  }
};

/// A symmetric matrix whose block for the partition's run is diagonal.
struct BlockGram {
  Partition partition;
  std::vector<double> run;  ///< that diagonal
  Matrix cross;             ///< run x others
  Matrix others;            ///< its upper triangle

  void reset(const Partition& shape);
  /// Adds to the element (a, b), which is also (b, a).
  void add(std::size_t a, std::size_t b, double value);
  [[nodiscard]] double at(std::size_t a, std::size_t b) const;
  [[nodiscard]] double diagonal(std::size_t column) const { return at(column, column); }
};

inline void BlockGram::add(std::size_t a, std::size_t b, double value) {
  if (partition.in_run(b)) std::swap(a, b);
  if (partition.in_run(b)) {
    run[a - partition.first] += value;
  } else if (partition.in_run(a)) {
    cross[a - partition.first][partition.other_of(b)] += value;
  } else {
    others[partition.other_of(std::min(a, b))][partition.other_of(std::max(a, b))] += value;
  }
}

inline double BlockGram::at(std::size_t a, std::size_t b) const {
  if (partition.in_run(b)) std::swap(a, b);
  if (partition.in_run(b)) return a == b ? run[a - partition.first] : 0;
  if (partition.in_run(a)) return cross[a - partition.first][partition.other_of(b)];
  return others[partition.other_of(std::min(a, b))][partition.other_of(std::max(a, b))];
}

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

  [[nodiscard]] RootForm inverse() const;

  /// The factor by which relative errors in the matrix can grow in its inverse: the largest
  /// eigenvalue of the inverse correlation matrix, estimated from below. For a matrix with no run.
  [[nodiscard]] double sensitivity() const;

 private:
  void eliminate_run(const BlockGram& gram, std::span<const char> omitted);
  void finish_row(std::size_t row, bool omitted, double floor);
  /// A combination of the other columns, with the run's columns added that make it orthogonal to
  /// them.
  [[nodiscard]] std::vector<double> with_run(const double* combination) const;

  Partition partition_;
  std::vector<double> run_inverse_;
  Matrix projection_;  // of each other column on the run
  Matrix upper_;       // R, where R'R is the Schur complement
  Matrix lower_;       // the inverse of R'
  std::vector<double> lengths_;
  std::vector<WeakColumn> weak_;
};

}  // namespace expfam
