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

constexpr std::size_t kLinesAtOnce = 8;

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
  /// If not 0, how many there are. The processor cannot foresee many short columns, so while two
  /// are read, the two in the next group are fetched.
  std::size_t count = 0;
  void fetch(std::size_t j, std::size_t i) const {
    if (j + kLinesAtOnce + 2 > count) return;
    hwy::Prefetch(columns[j + kLinesAtOnce] + i);
    hwy::Prefetch(columns[j + kLinesAtOnce + 1] + i);
  }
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
  add_all_lines(ColumnAt{x.columns.data(), x.columns.size()}, x.columns.size(), x.count,
                v + x.block_width, out);
}

HWY_FLATTEN void transposed_product(const DenseRows& x, const double* v, double* out) {
  if (x.block_width > 0) {
    add_all_lines(
        RowAt{x.block, x.block_stride, x.block_width >= kLongRow ? x.count * x.block_stride : 0},
        x.count, x.block_width, v, out);
  }
  add_all_dots(ColumnAt{x.columns.data()}, x.columns.size(), x.count, v, out + x.block_width);
}

HWY_FLATTEN void moments(const DenseRows& x, const double* weights, const double* shift,
                         double* first, double* second) {
  for (std::size_t i = 0; i < x.count; ++i) {
    for_lanes(x.block_width, [&, row = x.block + (i * x.block_stride)](Lanes at) HWY_ATTR {
      const Vec distance = at(row) - at(shift);
      at.put(first, mul_add(distance, weights[i], at(first)));
      at.put(second, mul_add(square(distance), weights[i], at(second)));
    });
  }
  for (std::size_t j = x.block_width; j < x.width(); ++j) {
    std::array sums = zeros<2>();
    for_lanes(x.count, [&](Lanes at) HWY_ATTR {
      const Vec distance = at(x.columns[j - x.block_width]) - shift[j];
      sums[0] = mul_add(distance, at(weights), sums[0]);
      sums[1] = mul_add(distance, distance * at(weights), sums[1]);
    });
    first[j] += lane_sum(sums[0]);
    second[j] += lane_sum(sums[1]);
  }
}

// With several vectors the loops are bound by arithmetic, not by memory, and hold a block of sums
// in registers.

template <std::size_t kVectors>
struct Several {
  std::array<const double*, kVectors> v;
  std::array<double*, kVectors> out;

  Several(const double* const* from, std::size_t from_shift, double* const* to,
          std::size_t to_shift) {
    for (std::size_t k = 0; k < kVectors; ++k) {
      v[k] = from[k] + from_shift;
      out[k] = to[k] + to_shift;
    }
  }

  template <std::size_t kLines, class LineAt>
  HWY_INLINE void add_dots(LineAt line_at, std::size_t first, std::size_t length) const {
    auto sums = copies<kLines>(copies<kVectors>(hn::Zero(Tag())));
    std::array<const double*, kLines> lines{};
    for (std::size_t i = 0; i < kLines; ++i) lines[i] = line_at(first + i);
    const auto add = [&](const auto& load) HWY_ATTR {
      std::array<Register, kLines> x;
      for (std::size_t i = 0; i < kLines; ++i) x[i] = load(lines[i]);
      for (std::size_t k = 0; k < kVectors; ++k) {
        const Register factor = load(v[k]);
        for (std::size_t i = 0; i < kLines; ++i) sums[i][k] = hn::MulAdd(x[i], factor, sums[i][k]);
      }
    };
    std::size_t j = 0;
    for (; j + kRegisterLanes <= length; j += kRegisterLanes) {
      add([j](const double* from) HWY_ATTR { return hn::LoadU(Tag(), from + j); });
    }
    if (j < length)
      add([=](const double* from) HWY_ATTR { return hn::LoadN(Tag(), from + j, length - j); });
    HWY_UNROLL(4)
    for (std::size_t k = 0; k < kVectors; ++k) {
      for (std::size_t i = 0; i < kLines; ++i)
        out[k][first + i] += hn::ReduceSum(Tag(), sums[i][k]);
    }
  }

  template <class LineAt>
  HWY_INLINE void add_all_dots(LineAt line_at, std::size_t lines, std::size_t length) const {
    std::size_t i = 0;
    for (; i + 3 <= lines; i += 3) add_dots<3>(line_at, i, length);
    for (; i < lines; ++i) add_dots<1>(line_at, i, length);
  }

  /// `size` elements from `j` on; fewer than the registers hold only if there is one.
  template <std::size_t kRegisters, class LineAt>
  HWY_INLINE void add_lines(LineAt line_at, std::size_t first, std::size_t end, std::size_t j,
                            std::size_t size) const {
    const auto load = [=](const double* from, std::size_t r) HWY_ATTR {
      return kRegisters == 1 ? hn::LoadN(Tag(), from + j, size)
                             : hn::LoadU(Tag(), from + j + (r * kRegisterLanes));
    };
    auto sums = copies<kVectors>(copies<kRegisters>(hn::Zero(Tag())));
    for (std::size_t i = first; i < end; ++i) {
      std::array<Register, kRegisters> x;
      for (std::size_t r = 0; r < kRegisters; ++r) x[r] = load(line_at(i), r);
      for (std::size_t k = 0; k < kVectors; ++k) {
        const Register factor = hn::Set(Tag(), v[k][i]);
        for (std::size_t r = 0; r < kRegisters; ++r)
          sums[k][r] = hn::MulAdd(x[r], factor, sums[k][r]);
      }
    }
    HWY_UNROLL(4)
    for (std::size_t k = 0; k < kVectors; ++k) {
      for (std::size_t r = 0; r < kRegisters; ++r) {
        const Register sum = hn::Add(sums[k][r], load(out[k], r));
        if (kRegisters == 1 && size < kRegisterLanes) {
          hn::StoreN(sum, Tag(), out[k] + j, size);
        } else {
          hn::StoreU(sum, Tag(), out[k] + j + (r * kRegisterLanes));
        }
      }
    }
  }

  template <class LineAt>
  HWY_INLINE void add_all_lines(LineAt line_at, std::size_t lines, std::size_t length) const {
    constexpr std::size_t kGroup = 32;
    constexpr std::size_t kStrip = 3 * kRegisterLanes;
    for (std::size_t first = 0; first < lines; first += kGroup) {
      const std::size_t end = std::min(lines, first + kGroup);
      std::size_t j = 0;
      for (; j + kStrip <= length; j += kStrip) add_lines<3>(line_at, first, end, j, kStrip);
      for (; j < length; j += kRegisterLanes) add_lines<1>(line_at, first, end, j, length - j);
    }
  }
};

template <std::size_t kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply(const DenseRows& x, bool transposed, const double* const* v,
                                       double* const* out) {
  const RowAt rows{x.block, x.block_stride};
  const ColumnAt columns{x.columns.data()};
  if (transposed) {
    Several<kVectors>(v, 0, out, 0).add_all_lines(rows, x.count, x.block_width);
    Several<kVectors>(v, 0, out, x.block_width).add_all_dots(columns, x.columns.size(), x.count);
    return;
  }
  if (x.block_width > 0) Several<kVectors>(v, 0, out, 0).add_all_dots(rows, x.count, x.block_width);
  Several<kVectors>(v, x.block_width, out, 0).add_all_lines(columns, x.columns.size(), x.count);
}

void products(const DenseRows& x, bool transposed, std::span<const double* const> v,
              double* const* out) {
  std::size_t k = 0;
  for (; k + 4 <= v.size(); k += 4) multiply<4>(x, transposed, &v[k], out + k);
  if (k + 2 <= v.size()) multiply<2>(x, transposed, &v[k], out + k);
  if (v.size() % 2 == 1)
    (transposed ? transposed_product : product)(x, v.back(), out[v.size() - 1]);
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(product);
HWY_EXPORT(transposed_product);
HWY_EXPORT(products);
HWY_EXPORT(moments);

void add_product(const DenseRows& x, const double* v, double* out) {
  HWY_DYNAMIC_DISPATCH(product)(x, v, out);
}

void add_transposed_product(const DenseRows& x, const double* v, double* out) {
  HWY_DYNAMIC_DISPATCH(transposed_product)(x, v, out);
}

void add_products(const DenseRows& x, std::span<const double* const> v, double* const* out) {
  HWY_DYNAMIC_DISPATCH(products)(x, false, v, out);
}

void add_transposed_products(const DenseRows& x, std::span<const double* const> v,
                             double* const* out) {
  HWY_DYNAMIC_DISPATCH(products)(x, true, v, out);
}

void add_moments(const DenseRows& x, const double* weights, const double* shift, double* first,
                 double* second) {
  HWY_DYNAMIC_DISPATCH(moments)(x, weights, shift, first, second);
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
