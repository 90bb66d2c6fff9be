#pragma once

#include <cstddef>
#include <vector>

#include "design/layout.h"
#include "linalg/gram.h"

namespace expfam {

/// A few rows of a design, held in the cache while everything is done to them.
class Tile {
 public:
  explicit Tile(const Layout& layout) : layout_(layout) {}

  /// At most `layout.tile_rows()` rows.
  void load(std::size_t first, std::size_t count);

  /// out += X v.
  void add_product(const Slots& v, double* out);
  /// sums += X' v.
  void add_transposed_product(const double* v, Slots& sums);
  /// gram += X'WX.
  void add_gram(const double* weights, SlotGram& gram);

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
  PackedRows packed_;
  std::vector<Lookup<const double>> readers_;
  std::vector<Lookup<double>> writers_;
};

}  // namespace expfam
