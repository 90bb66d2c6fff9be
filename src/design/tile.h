#pragma once

#include <cstddef>
#include <vector>

#include "design/layout.h"
#include "linalg/gram.h"

namespace expfam {

/// Weighted sums of each column and of its square; for a dense slot, less its `shift`.
struct SlotMoments {
  double weight = 0;
  Slots first;
  Slots second;
};

/// A few rows of a design, held in the cache while everything is done to them.
class Tile {
 public:
  explicit Tile(const Layout& layout) : layout_(layout) {}

  /// At most `layout.tile_rows()` rows.
  void load(std::size_t first, std::size_t count);

  /// out += X v, for each v.
  void add_products(std::span<const Slots> v, double* const* out);
  void add_product(const Slots& v, double* out) { add_products({&v, 1}, &out); }
  /// The same for vectors of which only these dense slots are not 0, and which hold those first.
  void add_products(std::span<const Slots> v, std::span<const std::size_t> slots,
                    double* const* out);
  /// sums += X' v, for each v.
  void add_transposed_products(const double* const* v, std::span<Slots> sums);
  void add_transposed_product(const double* v, Slots& sums) {
    add_transposed_products(&v, {&sums, 1});
  }
  void add_moments(const double* weights, std::span<const double> shift, SlotMoments& sums) const;
  /// gram += X'WX.
  void add_gram(const double* weights, SlotGram& gram);

  [[nodiscard]] double dense_value(std::size_t i, std::size_t slot) const {
    const std::size_t width = dense_.block_width;
    return slot < width ? dense_.block[(i * width) + slot] : columns_[slot - width][i];
  }
  /// Row i in the design's own columns, in no particular order.
  void read_row(std::size_t i, std::vector<Entry>& entries) const;

 private:
  /// One group's rows. For a sparse array, the entries of row i start at `starts_[i]`.
  struct Coded {
    const Group* group;
    const std::int32_t* codes;
    const double* values;  // null for ones
  };

  const double* load_product(const std::vector<Numbers>& product, std::size_t first,
                             double*& scratch);
  void load_codes(const Group& group, std::size_t first, std::int32_t* codes);
  void load_sparse(const ArrayBlock& array, std::size_t first);
  /// Each group's rows, with its part of `tables`, whose entries have `stride` numbers each.
  template <class Number>
  std::span<const Lookup<Number>> lookups_in(Number* tables, std::size_t stride,
                                             std::vector<Lookup<Number>>& list) const;
  void add_products(const DenseRows& dense, std::span<const Slots> v, double* const* out);
  void add_sparse_product(const double* v, double* out) const;
  void add_sparse_transposed_product(const double* v, double* sums) const;
  void add_coded_gram(const double* weights, SlotGram& gram);
  void add_sparse_gram(const double* weights, SlotGram& gram) const;

  const Layout& layout_;
  DenseRows dense_;
  std::vector<const double*> columns_;
  std::vector<Coded> coded_;
  std::vector<std::size_t> starts_;
  Buffer<double> numbers_;
  Buffer<double> array_values_;
  Buffer<std::int32_t> codes_;
  Buffer<double> gathered_;
  PackedRows packed_;
  std::vector<const double*> factors_;
  std::vector<double*> results_;
  std::vector<Lookup<const double>> readers_;
  std::vector<Lookup<double>> writers_;
};

}  // namespace expfam
