#pragma once

// The constraints of a problem as the columns of a matrix, which is never formed.

#include <functional>

#include "linalg/cholesky.h"
#include "models/maxent/balance.h"

namespace expfam {

class ConstraintColumns {
 public:
  ConstraintColumns(std::vector<Constraint> constraints, std::size_t rows, Control control);

  [[nodiscard]] std::size_t size() const { return targets_.size(); }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] const std::vector<Constraint>& constraints() const { return constraints_; }
  /// Constraint k has the columns from `first(k)` to `first(k + 1)`.
  [[nodiscard]] std::size_t first(std::size_t k) const { return firsts_[k]; }
  [[nodiscard]] const Vector& targets() const { return targets_; }
  [[nodiscard]] const Control& control() const { return control_; }

  void add(Constraint constraint);

  /// Each row's product with v.
  [[nodiscard]] Buffer<double> times(std::span<const double> v) const;
  [[nodiscard]] SparseVector row(std::size_t index) const;
  /// Each row's largest entry, or 1.
  [[nodiscard]] Vector row_sizes() const;

  /// For a block of rows and their products with a vector, gives their weights and their
  /// curvatures, and returns a sum.
  using Weigh = std::function<double(std::size_t first, std::span<double> products, double* weights,
                                     double* curvatures)>;
  /// One pass. Sets the weighted sum of each column and, if it is not null, the Gram matrix with
  /// the curvatures for weights. With `absolute`, the sums are of absolute values.
  double sweep(std::span<const double> v, const Weigh& weigh, std::span<double> sums,
               BlockGram* gram, bool absolute = false) const;

 private:
  struct Loaded;
  void load(std::size_t first, std::size_t count, Loaded& block) const;
  void multiply(const Loaded& block, std::span<const double> v, std::span<double> out) const;
  void add_gram(const Loaded& block, std::span<const double> curvatures, BlockGram& gram) const;

  std::vector<Constraint> constraints_;
  std::vector<std::size_t> firsts_{0};
  Vector targets_;
  /// The largest factor, whose block of the Gram matrix is eliminated as a diagonal.
  Partition partition_;
  std::size_t rows_;
  Control control_;
};

}  // namespace expfam
