#pragma once

// X'WX, a tile of rows at a time.

#include <cstddef>
#include <span>

#include "base/buffer.h"
#include "linalg/lookup.h"
#include "linalg/matrix.h"
#include "linalg/products.h"

namespace expfam {

/// What packing notes about each column. Both are padded like a matrix's row.
struct ColumnSizes {
  /// Raised to the largest |x|.
  double* magnitudes;
  /// If given, X'WX is formed in single precision, at twice the speed, and its diagonal is added
  /// here in double precision, as a check.
  double* squares = nullptr;
};

/// One side of X'WX: a tile's rows times the square roots of their weights, in panels of a few
/// columns that the kernel reads front to back.
class PackedRows {
 public:
  /// Adds X'WX to the lower triangle of `gram`; what it leaves above the diagonal means nothing.
  /// Weights count as 0 unless they have this `sign`. Returns whether any has the other sign.
  bool add_gram(const DenseRows& x, const double* weights, double sign, ColumnSizes sizes,
                Matrix& gram);

  /// As `scatter`, with the rows of WX that were last packed in double precision for values, and
  /// `table_stride` numbers in each entry.
  void add_by_code(std::span<const Lookup<double>> lookups) const;

  struct Storage {
    std::size_t count = 0;
    std::size_t width = 0;
    double sign = 1;
    Buffer<double> roots;
    Buffer<double> doubles;
    Buffer<float> floats;
  };

 private:
  Storage storage_;
};

/// The same, for weights of any sign, and for any number of rows if they are a block.
void add_outer_products(DenseRows x, std::span<const double> weights, Matrix& gram);

/// Up to this many separate columns, `add_narrow_gram` is the quicker.
inline constexpr std::size_t kNarrow = 12;

/// As `PackedRows::add_gram`, for weights of any sign and a tile with no block. `scratch` holds a
/// column.
void add_narrow_gram(const DenseRows& x, const double* weights, double* magnitudes, double* scratch,
                     Matrix& gram);

std::size_t table_stride(std::size_t width);

}  // namespace expfam
