#pragma once

// X'WX, a tile of rows at a time.

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "linalg/matrix.h"
#include "linalg/products.h"

namespace expfam {

/// A tile's X and WX, in panels of a few columns that the kernels read front to back.
struct PackedRows {
  std::size_t count = 0;
  std::size_t width = 0;
  Buffer<double> plain;
  Buffer<double> weighted;
};

/// Also raises each `magnitudes[j]` to the largest |x| of column j. It is padded like a matrix row.
void pack(const DenseRows& x, const double* weights, PackedRows& packed, double* magnitudes);

/// Adds X'WX to the lower triangle of `gram`. What it leaves above the diagonal means nothing.
void add_gram(const PackedRows& packed, Matrix& gram);

/// Adds row i of WX, times `scales[i]` if given, to the row of `table` that starts at
/// `codes[i] * stride`. `stride` is `table_stride(packed.width)`.
void add_rows_by_code(const PackedRows& packed, const std::int32_t* codes, const double* scales,
                      double* table);
std::size_t table_stride(std::size_t width);

/// c -= a'b, for `rows` x `columns` of c and `depth` rows of a and b, all in padded matrices of one
/// stride.
void subtract_product(const double* a, const double* b, double* c, std::size_t stride,
                      std::size_t depth, std::size_t rows, std::size_t columns);

}  // namespace expfam
