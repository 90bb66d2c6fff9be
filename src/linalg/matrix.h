#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "linalg/products.h"

namespace expfam {

/// Rows and columns are padded to a multiple of this, the widest vector of doubles.
inline constexpr std::size_t kPadding = 8;

/// A row-major matrix. Its padding lets kernels work in whole vectors.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns) { reset(rows, columns); }

  /// Makes it a zero matrix of this shape, reusing its storage.
  void reset(std::size_t rows, std::size_t columns) {
    rows_ = rows;
    columns_ = columns;
    stride_ = round_up(columns, kPadding);
    assign_zeros(values_, round_up(rows, kPadding) * stride_);
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  double* operator[](std::size_t row) { return values_.data() + (row * stride_); }
  const double* operator[](std::size_t row) const { return values_.data() + (row * stride_); }
  /// Every element, padding included.
  std::span<double> flat() { return values_; }
  [[nodiscard]] std::span<const double> flat() const { return values_; }

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
  Buffer<double> values_;
};

inline DenseRows rows_of(const Matrix& matrix, std::size_t first, std::size_t count) {
  return {count, matrix[first], matrix.columns(), matrix.stride()};
}

struct Entry {
  std::size_t index;
  double value;

  auto operator<=>(const Entry&) const = default;
};

/// Non-zero entries, in the order of their indices.
using SparseVector = std::vector<Entry>;

inline SparseVector to_sparse(std::span<const double> dense) {
  SparseVector sparse;
  for (std::size_t i = 0; i < dense.size(); ++i) {
    if (dense[i] != 0) sparse.push_back({i, dense[i]});
  }
  return sparse;
}

inline double dot(const SparseVector& a, std::span<const double> b) {
  double sum = 0;
  for (const Entry& entry : a) sum += entry.value * b[entry.index];
  return sum;
}

/// to += scale * from.
inline void add_scaled(double scale, const SparseVector& from, std::span<double> to) {
  for (const Entry& entry : from) to[entry.index] += scale * entry.value;
}

inline std::vector<double> to_dense(const SparseVector& sparse, std::size_t size) {
  std::vector<double> dense(size);
  add_scaled(1, sparse, dense);
  return dense;
}

}  // namespace expfam
