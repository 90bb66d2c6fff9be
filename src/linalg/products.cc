#include "linalg/products.h"

#include <algorithm>
#include <array>

#include <hwy/cache_control.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/products.cc"
#include <hwy/foreach_target.h>

#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

// Both products, in both memory orders, are one of two loops over several lines (rows or columns)
// at a time: each line's dot product with a vector, or a combination of the lines.

struct RowAt {
  const double* block;
  std::size_t stride;
  const double* operator()(std::size_t i) const { return block + (i * stride); }
  /// If not 0, how far on the next tile lies. Fetching part of it keeps the memory busy.
  std::size_t ahead = 0;
  void fetch(std::size_t i, std::size_t j) const {
    if (ahead != 0) hwy::Prefetch(block + ahead + (i * stride) + j);
  }
};

struct ColumnAt {
  const double* const* columns;
  const double* operator()(std::size_t j) const { return columns[j]; }
  void fetch(std::size_t /*j*/, std::size_t /*i*/) const {}
};

template <std::size_t kLines, class LineAt>
HWY_INLINE void add_dots(LineAt line_at, std::size_t first, std::size_t length, const double* v,
                         double* out) {
  std::array<const double*, kLines> lines{};
  std::array sums = zeros<kLines>();
  for (std::size_t k = 0; k < kLines; ++k) lines[k] = line_at(first + k);
  for_lanes(length, [&](Lanes at) HWY_ATTR {
    const Vec factor = at(v);
    for (std::size_t k = 0; k < kLines; ++k) sums[k] = mul_add(at(lines[k]), factor, sums[k]);
  });
  for (std::size_t k = 0; k < kLines; ++k) out[first + k] += lane_sum(sums[k]);
}

template <class LineAt>
HWY_INLINE void add_all_dots(LineAt line_at, std::size_t lines, std::size_t length, const double* v,
                             double* out) {
  std::size_t k = 0;
  for (; k + 4 <= lines; k += 4) add_dots<4>(line_at, k, length, v, out);
  if (k + 2 <= lines) add_dots<2>(line_at, k, length, v, out);
  if (lines % 2 == 1) add_dots<1>(line_at, lines - 1, length, v, out);
}

template <class LineAt>
HWY_INLINE void add_all_lines(LineAt line_at, std::size_t lines, std::size_t length,
                              const double* v, double* out) {
  constexpr std::size_t kLinesAtOnce = 8;
  for (std::size_t first = 0; first < lines; first += kLinesAtOnce) {
    const std::size_t end = std::min(lines, first + kLinesAtOnce);
    for_lanes(length, [&](Lanes at) HWY_ATTR {
      Vec even = at(out);
      Vec odd = 0.0;
      std::size_t k = first;
      for (; k + 2 <= end; k += 2) {
        line_at.fetch(k, at.index);
        even = mul_add(at(line_at(k)), v[k], even);
        odd = mul_add(at(line_at(k + 1)), v[k + 1], odd);
      }
      if (k < end) even = mul_add(at(line_at(k)), v[k], even);
      at.put(out, even + odd);
    });
  }
}

HWY_FLATTEN void product(const DenseRows& x, const double* v, double* out) {
  if (x.block_width > 0) {
    add_all_dots(RowAt{x.block, x.block_stride}, x.count, x.block_width, v, out);
  }
  add_all_lines(ColumnAt{x.columns.data()}, x.columns.size(), x.count, v + x.block_width, out);
}

HWY_FLATTEN void transposed_product(const DenseRows& x, const double* v, double* out) {
  if (x.block_width > 0) {
    add_all_lines(
        RowAt{x.block, x.block_stride, x.block_width >= kLongRow ? x.count * x.block_stride : 0},
        x.count, x.block_width, v, out);
  }
  add_all_dots(ColumnAt{x.columns.data()}, x.columns.size(), x.count, v, out + x.block_width);
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(product);
HWY_EXPORT(transposed_product);

void add_product(const DenseRows& x, const double* v, double* out) {
  HWY_DYNAMIC_DISPATCH(product)(x, v, out);
}

void add_transposed_product(const DenseRows& x, const double* v, double* out) {
  HWY_DYNAMIC_DISPATCH(transposed_product)(x, v, out);
}

double dot(std::span<const double> a, const double* b) {
  double sum = 0;
  add_product({.count = 1, .block = a.data(), .block_width = a.size()}, b, &sum);
  return sum;
}

void add_scaled(double scale, std::span<const double> from, double* to) {
  add_transposed_product({.count = 1, .block = from.data(), .block_width = from.size()}, &scale,
                         to);
}

}  // namespace expfam
#endif
