#include "linalg/gram.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/gram.cc"
#include <hwy/foreach_target.h>

#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

// The kernel holds 4 x 3 vectors of sums: with its operands, they fill AVX2's 16 registers.
constexpr std::size_t kKernelRows = 4;
constexpr std::size_t kStrip = 3 * kLanes;
constexpr std::size_t kPanel = std::max<std::size_t>(kStrip, 12);

struct Operands {
  const double* a;
  const double* b;
  std::size_t stride;
  std::size_t depth;
};

/// c += sign * a'b, for kKernelRows rows of c and kVectors vectors of each.
template <std::size_t kVectors>
HWY_INLINE void kernel(Operands in, double sign, double* c, std::size_t c_stride) {
  std::array<std::array<Vec, kVectors>, kKernelRows> sums{};
  const double* a = in.a;
  const double* b = in.b;
  HWY_UNROLL(2)
  for (std::size_t k = 0; k < in.depth; ++k, a += in.stride, b += in.stride) {
    std::array<Vec, kVectors> right{};
    for (std::size_t v = 0; v < kVectors; ++v) right[v] = load(b + (v * kLanes));
    for (std::size_t i = 0; i < kKernelRows; ++i) {
      const Vec left = a[i];
      for (std::size_t v = 0; v < kVectors; ++v) sums[i][v] = mul_add(left, right[v], sums[i][v]);
    }
  }
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < kKernelRows; ++i) {
    for (std::size_t v = 0; v < kVectors; ++v) {
      double* place = c + (i * c_stride) + (v * kLanes);
      store(mul_add(sign, sums[i][v], load(place)), place);
    }
  }
}

/// The kernel, for at least the first `columns` columns of a strip.
HWY_NOINLINE void add_block(Operands in, std::size_t columns, double sign, double* c,
                            std::size_t c_stride) {
  if (columns > 2 * kLanes) {
    kernel<3>(in, sign, c, c_stride);
  } else if (columns > kLanes) {
    kernel<2>(in, sign, c, c_stride);
  } else {
    kernel<1>(in, sign, c, c_stride);
  }
}

std::size_t padded(std::size_t width) { return round_up(width, std::max(kLanes, kKernelRows)); }
std::size_t row_stride(const PackedRows& packed) { return std::min(kPanel, padded(packed.width)); }

/// Where the first row's element of `column` lies.
std::size_t place_of(const PackedRows& packed, std::size_t column) {
  return ((column / kPanel) * packed.count * kPanel) + (column % kPanel);
}

void copy_block(const DenseRows& x, PackedRows& packed) {
  const std::size_t stride = row_stride(packed);
  for (std::size_t first = 0; first < x.block_width; first += kPanel) {
    const std::size_t width = std::min(kPanel, x.block_width - first);
    const double* from = x.block + first;
    double* to = packed.plain.data() + place_of(packed, first);
    for (std::size_t i = 0; i < x.count; ++i, from += x.block_stride, to += stride) {
      for_lanes(width, [=](Lanes at) HWY_ATTR { store(at(from), to + at.index); });
    }
  }
}

void copy_columns(const DenseRows& x, PackedRows& packed) {
  const std::size_t stride = row_stride(packed);
  for (std::size_t j = x.block_width; j < padded(packed.width); ++j) {
    double* to = packed.plain.data() + place_of(packed, j);
    const std::size_t count = x.count;
    if (j < packed.width) {
      const double* from = x.columns[j - x.block_width];
      for (std::size_t i = 0; i < count; ++i) to[i * stride] = from[i];
    } else {
      for (std::size_t i = 0; i < count; ++i) to[i * stride] = 0;
    }
  }
}

HWY_FLATTEN void pack_rows(const DenseRows& x, const double* weights, PackedRows& packed,
                           double* magnitudes) {
  packed.count = x.count;
  packed.width = x.width();
  const std::size_t size = x.count * round_up(packed.width, kPanel);
  packed.plain.resize(size);
  packed.weighted.resize(size);
  copy_block(x, packed);
  copy_columns(x, packed);
  const std::size_t stride = row_stride(packed);
  const std::size_t count = x.count;
  for (std::size_t j = 0; j < packed.width; j += kLanes) {
    const double* from = packed.plain.data() + place_of(packed, j);
    double* to = packed.weighted.data() + place_of(packed, j);
    Vec largest = load(magnitudes + j);
    for (std::size_t i = 0; i < count; ++i) {
      const Vec value = load(from + (i * stride));
      largest = max(largest, abs(value));
      store(value * weights[i], to + (i * stride));
    }
    store(largest, magnitudes + j);
  }
}

void gram_of_packed(const PackedRows& packed, Matrix& gram) {
  for (std::size_t j = 0; j < packed.width; j += kStrip) {
    const double* strip = packed.weighted.data() + place_of(packed, j);
    for (std::size_t i = j - (j % kKernelRows); i < packed.width; i += kKernelRows) {
      const double* rows = packed.plain.data() + place_of(packed, i);
      const std::size_t columns = std::min(packed.width, i + kKernelRows) - j;
      add_block({rows, strip, row_stride(packed), packed.count}, columns, 1, gram[i] + j,
                gram.stride());
    }
  }
}

void rows_by_code(const PackedRows& packed, const std::int32_t* codes, const double* scales,
                  double* table) {
  const std::size_t stride = row_stride(packed);
  const std::size_t count = packed.count;
  const std::size_t step = table_stride(packed.width);
  for (std::size_t j = 0; j < packed.width; j += kLanes) {
    const double* from = packed.weighted.data() + place_of(packed, j);
    for (std::size_t i = 0; i < count; ++i) {
      double* to = table + (codes[i] * step) + j;
      const Vec value = load(from + (i * stride));
      store(scales != nullptr ? mul_add(value, scales[i], load(to)) : value + load(to), to);
    }
  }
}

void subtract_blocks(const double* a, const double* b, double* c, std::size_t stride,
                     std::size_t depth, std::size_t rows, std::size_t columns) {
  for (std::size_t j = 0; j < columns; j += kStrip) {
    for (std::size_t i = 0; i < rows; i += kKernelRows) {
      add_block({a + i, b + j, stride, depth}, columns - j, -1, c + (i * stride) + j, stride);
    }
  }
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(pack_rows);
HWY_EXPORT(gram_of_packed);
HWY_EXPORT(rows_by_code);
HWY_EXPORT(subtract_blocks);

void pack(const DenseRows& x, const double* weights, PackedRows& packed, double* magnitudes) {
  HWY_DYNAMIC_DISPATCH(pack_rows)(x, weights, packed, magnitudes);
}

void add_gram(const PackedRows& packed, Matrix& gram) {
  HWY_DYNAMIC_DISPATCH(gram_of_packed)(packed, gram);
}

void add_rows_by_code(const PackedRows& packed, const std::int32_t* codes, const double* scales,
                      double* table) {
  HWY_DYNAMIC_DISPATCH(rows_by_code)(packed, codes, scales, table);
}

std::size_t table_stride(std::size_t width) { return round_up(width, kPadding); }

void subtract_product(const double* a, const double* b, double* c, std::size_t stride,
                      std::size_t depth, std::size_t rows, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(subtract_blocks)(a, b, c, stride, depth, rows, columns);
}

}  // namespace expfam
#endif
