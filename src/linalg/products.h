#pragma once

// Products of a tile of rows with a vector.

#include <cstddef>
#include <span>

namespace expfam {

/// A tile of rows this long has only a few of them.
inline constexpr std::size_t kLongRow = 256;

/// Some rows of a dense matrix, viewed in place: a row-major block, then separate columns.
struct DenseRows {
  std::size_t count = 0;
  const double* block = nullptr;
  std::size_t block_width = 0;
  std::size_t block_stride = 0;
  std::span<const double* const> columns;

  [[nodiscard]] std::size_t width() const { return block_width + columns.size(); }
};

/// out += X v.
void add_product(const DenseRows& x, const double* v, double* out);

/// out += X' v.
void add_transposed_product(const DenseRows& x, const double* v, double* out);

/// The same for several vectors, which share each reading of X.
void add_products(const DenseRows& x, std::span<const double* const> v, double* const* out);
void add_transposed_products(const DenseRows& x, std::span<const double* const> v,
                             double* const* out);

/// For each column, with d = x - shift: first += the sum of w d, and second += that of w d^2.
void add_moments(const DenseRows& x, const double* weights, const double* shift, double* first,
                 double* second);

double dot(std::span<const double> a, const double* b);

/// to += scale * from.
void add_scaled(double scale, std::span<const double> from, double* to);

}  // namespace expfam
