#include "linalg/gram.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include <hwy/cache_control.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/gram.cc"
#include <hwy/foreach_target.h>

#include "linalg/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

using Packed = PackedRows::Storage;

/// Where the elements of a packed tile lie.
template <class T>
struct Panels {
  explicit Panels(const Packed& packed)
      : padded_width(round_up(packed.width, std::max(kWidth<T>, kKernelRows))),
        stride(std::min(kPanel<T>, padded_width)),
        // The odd extra row keeps the panels out of each other's cache sets.
        panel_size((round_up(packed.count, kPadding) + 1) * stride) {}

  /// That of the first row's element in `column`.
  [[nodiscard]] std::size_t place(std::size_t column) const {
    return ((column / kPanel<T>)*panel_size) + (column % kPanel<T>);
  }
  [[nodiscard]] std::size_t size() const { return divide_up(padded_width, kPanel<T>) * panel_size; }

  std::size_t padded_width;
  std::size_t stride;
  std::size_t panel_size;
};

/// Rows are packed in squares of registers: this many rows of one register's width of columns.
using Square = std::array<Register, kRegisterLanes>;

HWY_INLINE Square transposed(Square square) {
#if HWY_TARGET != HWY_SCALAR
  constexpr std::size_t kHalf = kRegisterLanes / 2;
  for (std::size_t round = 1; round < kRegisterLanes; round *= 2) {  // perfect shuffles
    const Square old = square;
    for (std::size_t k = 0; k < kHalf; ++k) {
      square[2 * k] = hn::InterleaveWholeLower(Tag(), old[k], old[k + kHalf]);
      square[(2 * k) + 1] = hn::InterleaveWholeUpper(Tag(), old[k], old[k + kHalf]);
    }
  }
#endif
  return square;
}

HWY_INLINE Register load_some(const double* from, std::size_t count) {
  return count >= kRegisterLanes ? hn::LoadU(Tag(), from) : hn::LoadN(Tag(), from, count);
}

/// One register's width of a tile's columns, on its way into a panel.
template <class T>
class Band {
 public:
  HWY_INLINE Band(const DenseRows& x, std::size_t column, const double* roots, T* to,
                  std::size_t stride)
      : block_(x.block + std::min(column, x.block_width)),
        block_stride_(x.block_stride),
        in_block_(column < x.block_width ? x.block_width - column : 0),
        roots_(roots),
        to_(to),
        stride_(stride) {
    for (std::size_t k = 0; k < kRegisterLanes && in_block_ < kRegisterLanes; ++k) {
      const std::size_t index = column + k - x.block_width;  // wraps around within the block
      columns_[k] = index < x.columns.size() ? x.columns[index] : nullptr;
    }
  }

  HWY_INLINE void pack(std::size_t first, std::size_t end) {
    const std::size_t whole = end - (end % kRegisterLanes);
    if (in_block_ >= kRegisterLanes) {
      for (std::size_t row = first; row < end; ++row) {
        put(hn::LoadU(Tag(), block_ + (row * block_stride_)), row);
      }
      return;
    }
    for (std::size_t row = first; row < whole; row += kRegisterLanes) {
      pack_square(row, kRegisterLanes);
    }
    if (whole < end) pack_square(whole, end - whole);
  }

  HWY_INLINE void note(const ColumnSizes& sizes, std::size_t column) const {
    double* magnitudes = sizes.magnitudes + column;
    hn::StoreU(hn::Max(largest_, hn::LoadU(Tag(), magnitudes)), Tag(), magnitudes);
    if constexpr (std::is_same_v<T, float>) {
      double* squares = sizes.squares + column;
      hn::StoreU(hn::Add(squares_, hn::LoadU(Tag(), squares)), Tag(), squares);
    }
  }

 private:
  HWY_INLINE void pack_square(std::size_t row, std::size_t rows) {
    Square square = copies<kRegisterLanes>(hn::Zero(Tag()));
    for (std::size_t k = 0; k < kRegisterLanes; ++k) {
      if (columns_[k] != nullptr) square[k] = load_some(columns_[k] + row, rows);
    }
    square = transposed(square);
    for (std::size_t k = 0; k < kRegisterLanes; ++k) {
      if (in_block_ > 0 && k < rows) {
        square[k] =
            hn::Or(square[k], hn::LoadN(Tag(), block_ + ((row + k) * block_stride_), in_block_));
      }
      put(square[k], row + k);
    }
  }

  HWY_INLINE void put(Register x, std::size_t row) {
    const Register value = hn::Mul(x, hn::Set(Tag(), roots_[row]));
    largest_ = hn::Max(largest_, hn::Abs(x));
    if constexpr (std::is_same_v<T, float>) {
      squares_ = hn::MulAdd(value, value, squares_);
      hn::StoreU(hn::DemoteTo(hn::Rebind<T, Tag>(), value), hn::Rebind<T, Tag>(),
                 to_ + (row * stride_));
    } else {
      hn::StoreU(value, Tag(), to_ + (row * stride_));
    }
  }

  Register largest_ = hn::Zero(Tag());
  Register squares_ = hn::Zero(Tag());
  const double* block_;
  std::size_t block_stride_;
  std::size_t in_block_;
  std::array<const double*, kRegisterLanes> columns_{};
  const double* roots_;
  T* to_;
  std::size_t stride_;
};

template <class T>
HWY_NOINLINE HWY_FLATTEN void pack(const DenseRows x, const Packed& packed, ColumnSizes sizes,
                                   T* values) {
  const Panels<T> panels(packed);
  const std::size_t at_once =
      x.block_width > 16 ? 32 : x.count;  // a block's rows stay in the L1 cache
  for (std::size_t first = 0; first < x.count; first += at_once) {
    for (std::size_t column = 0; column < panels.padded_width; column += kRegisterLanes) {
      Band<T> band(x, column, packed.roots.data(), values + panels.place(column), panels.stride);
      band.pack(first, std::min(x.count, first + at_once));
      if (column < x.width()) band.note(sizes, column);
    }
  }
}

template <class T>
void pack_and_multiply(const DenseRows& x, const Packed& packed, Buffer<T>& buffer,
                       ColumnSizes sizes, Matrix& gram) {
  const Panels<T> panels(packed);
  buffer.resize(panels.size());
  const T* values = buffer.data();
  pack(x, packed, sizes, buffer.data());

  const auto* next = reinterpret_cast<const char*>(x.block + (x.count * x.block_stride));
  const std::size_t step = divide_up(x.block_stride * sizeof(double) * kKernelRows * kStrip<T> * 2,
                                     (packed.width * (packed.width + kStrip<T>)) + 1);
  for (std::size_t j = 0; j < packed.width; j += kStrip<T>) {
    for (std::size_t i = j - (j % kKernelRows); i < packed.width;
         i += kKernelRows, next += step * x.count) {
      add_block<T>(
          {values + panels.place(i), values + panels.place(j), panels.stride, x.count, next, step},
          {gram[i] + j, gram.stride(), std::min(packed.width, i + kKernelRows) - j, packed.sign});
    }
  }
}

/// With few columns, packing would cost more than the product.
HWY_FLATTEN void gram_by_dots(const DenseRows& x, const double* weights, double* magnitudes,
                              double* scratch, Matrix& gram) {
  for (std::size_t j = 0; j < x.columns.size(); ++j) {
    Vec largest = 0.0;
    for_lanes(x.count, [&, column = x.columns[j]](Lanes at) HWY_ATTR {
      largest = max(largest, abs(at(column)));
      at.put(scratch, at(column) * at(weights));
    });
    magnitudes[j] = std::max(magnitudes[j], lane_max(largest));
    add_transposed_product({.count = x.count, .columns = x.columns.first(j + 1)}, scratch, gram[j]);
  }
}

HWY_FLATTEN bool add_tile_gram(const DenseRows& x, const double* weights, ColumnSizes sizes,
                               Packed& packed, Matrix& gram) {
  packed.roots.resize(round_up(x.count, kLanes));
  Vec least = 0.0;
  for_lanes(x.count, [&, sign = packed.sign, roots = packed.roots.data()](Lanes at) HWY_ATTR {
    const Vec weight = sign * at(weights);
    least = min(least, weight);
    Lanes{at.index, kLanes}.put(roots, sqrt(max(weight, 0.0)));
  });
  if (sizes.squares != nullptr) {
    pack_and_multiply(x, packed, packed.floats, sizes, gram);
  } else {
    pack_and_multiply(x, packed, packed.doubles, sizes, gram);
  }
  return lane_min(least) < 0;
}

struct RowAdder {
  const Packed& packed;

  template <std::size_t kCount, bool kScaled>
  void operator()(const Lookup<double>* batch) const {
    const Panels<double> panels(packed);
    const std::size_t step = table_stride(packed.width);
    const std::size_t count = packed.count;
    const double* roots = packed.roots.data();
    const Register sign = hn::Set(Tag(), packed.sign);
    std::array<Lookup<double>, kCount> to{};
    std::copy_n(batch, kCount, to.begin());
    for (std::size_t first = 0; first < packed.width; first += kPanel<double>) {
      const double* from = packed.doubles.data() + panels.place(first);
      const std::size_t width = std::min(kPanel<double>, packed.width - first);
      for (std::size_t i = 0; i < count; ++i, from += panels.stride) {
        const Register root =
            hn::Mul(sign, hn::Set(Tag(), kScaled ? roots[i] * to[0].scales[i] : roots[i]));
        std::array<double*, kCount> places{};
        for (std::size_t k = 0; k < kCount; ++k) {
          places[k] = to[k].table + (to[k].codes[i] * step) + first;
        }
        for (std::size_t j = 0; j < kPanel<double>; j += kRegisterLanes) {
          if (j >= width) break;
          const Register value = hn::LoadU(Tag(), from + j);
          for (double* place : places) {
            hn::StoreU(hn::MulAdd(value, root, hn::LoadU(Tag(), place + j)), Tag(), place + j);
          }
        }
      }
    }
  }
};

void rows_by_code(const Packed& packed, std::span<const Lookup<double>> lookups) {
  in_batches(lookups, RowAdder{packed});
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(add_tile_gram);
HWY_EXPORT(gram_by_dots);
HWY_EXPORT(rows_by_code);

bool PackedRows::add_gram(const DenseRows& x, const double* weights, double sign, ColumnSizes sizes,
                          Matrix& gram) {
  storage_.count = x.count;
  storage_.width = x.width();
  storage_.sign = sign;
  return HWY_DYNAMIC_DISPATCH(add_tile_gram)(x, weights, sizes, storage_, gram);
}

void add_outer_products(DenseRows x, std::span<const double> weights, Matrix& gram) {
  constexpr std::size_t kRows = 512;
  std::vector<double> magnitudes(gram.stride());
  PackedRows packed;
  for (std::size_t first = 0; first < weights.size(); first += kRows) {
    if (first > 0) x.block += kRows * x.block_stride;
    x.count = std::min(kRows, weights.size() - first);
    if (packed.add_gram(x, &weights[first], 1, {magnitudes.data()}, gram))
      packed.add_gram(x, &weights[first], -1, {magnitudes.data()}, gram);
  }
}

void add_narrow_gram(const DenseRows& x, const double* weights, double* magnitudes, double* scratch,
                     Matrix& gram) {
  HWY_DYNAMIC_DISPATCH(gram_by_dots)(x, weights, magnitudes, scratch, gram);
}

void PackedRows::add_by_code(std::span<const Lookup<double>> lookups) const {
  HWY_DYNAMIC_DISPATCH(rows_by_code)(storage_, lookups);
}

std::size_t table_stride(std::size_t width) { return round_up(width, kPadding); }

}  // namespace expfam
#endif
