#pragma once

// How kernels see a design. They work in slots: one for each dense column, and one for each cell of
// each group of factors. Columns are mapped to slots and back once in a pass, never for each row.

#include <cstddef>
#include <span>
#include <vector>

#include "design/basis.h"
#include "design/matrix.h"
#include "linalg/cholesky.h"
#include "linalg/products.h"

namespace expfam {

inline constexpr std::size_t kMostTileRows = 512;

/// A coded term, or several small ones under one joint code, which saves work on every row.
struct Group {
  std::vector<Factor> factors;
  std::vector<Numbers> product;
  std::size_t cells = 1;
  /// Its first slot among all the cells.
  std::size_t offset = 0;
  /// For each of its terms, each cell's column.
  std::vector<std::vector<std::int32_t>> columns;
};

struct Slots {
  std::vector<double> dense;
  std::vector<double> cells;

  void add(const Slots& other) {
    add_scaled(1, other.dense, dense.data());
    add_scaled(1, other.cells, cells.data());
  }
};

/// X'WX in slots.
struct SlotGram {
  Matrix dense;  ///< its lower triangle
  /// cells x dense, then each cell with itself, then a table for each pair of groups.
  Buffer<double> tables;
  /// The largest |x| in each slot; not kept for cells that hold only ones.
  Slots magnitudes;
  /// If not empty, `dense` is in single precision, and this is its diagonal in double.
  std::vector<double> squares;

  void add(const SlotGram& other);
  /// The largest relative error that single precision has left on the diagonal.
  [[nodiscard]] double rounding() const;
};

class Layout {
 public:
  /// `design` must outlive this.
  explicit Layout(const DesignMatrix& design);

  /// From now on, "columns" are those of `basis`.
  void use(const Basis& basis);

  [[nodiscard]] const DesignMatrix& design() const { return design_; }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  /// A sparse array is the only group of its design, with a cell for each of its columns.
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  /// The dense slots are: a dense array's columns, the design's dense columns, the replacements.
  [[nodiscard]] std::size_t array_width() const { return array_width_; }
  [[nodiscard]] std::size_t dense_slots() const { return dense_columns_.size() + recipes_.size(); }
  /// For each replacement, the coefficients that make it.
  [[nodiscard]] const std::vector<Slots>& recipes() const { return recipes_; }
  [[nodiscard]] std::size_t tile_rows() const { return tile_rows_; }
  /// Fewer rows are better where there is no X'WX, if they are long enough to overflow the cache.
  [[nodiscard]] std::size_t product_rows() const {
    return array_width_ >= kLongRow ? 16 : tile_rows_;
  }

  /// Where the parts of `SlotGram::tables` start. `pairs` is that of the first pair's table; they
  /// follow in the order (1, 0), (2, 0), (2, 1), ..., each indexed by later * earlier.cells +
  /// earlier.
  struct Tables {
    std::size_t diagonal;
    std::size_t pairs;
    std::size_t size;
  };
  [[nodiscard]] Tables tables() const;

  /// If not, a cell's product with itself is its product with the intercept.
  [[nodiscard]] bool needs_diagonal(const Group& group) const {
    return !design_.intercept || !group.product.empty() || design_.array.has_value();
  }

  /// Rough processor cycles for each row, for X v with X'r, and for X'WX.
  [[nodiscard]] double product_cost() const;
  [[nodiscard]] double gram_cost() const;

  void clear(Slots& slots) const;
  /// Single precision is granted only where it saves much time.
  void clear(SlotGram& gram, bool single_precision) const;
  /// Coefficients of the design's own columns, in slots.
  [[nodiscard]] Slots spread_plain(std::span<const double> coefficients) const;
  [[nodiscard]] Slots spread(std::span<const double> coefficients) const;
  /// Sums in slots, added to sums by column.
  void gather(const Slots& slots, std::span<double> sums) const;
  void gather(const SlotGram& slots, BlockGram& gram, std::vector<double>& magnitudes) const;

  /// A dense slot's column in the design; `visit(column)` for each that a cell stands for.
  [[nodiscard]] std::size_t design_column(std::size_t slot) const { return dense_columns_[slot]; }
  template <class Visit>
  static void for_each_column(const Group& group, std::size_t cell, Visit visit) {
    for (const std::vector<std::int32_t>& columns : group.columns) {
      if (columns[cell] != kNoColumn) visit(std::size_t(columns[cell]));
    }
  }

 private:
  void form_groups();
  [[nodiscard]] std::size_t pair_cells() const;
  [[nodiscard]] double entries_per_row() const;
  /// `visit(slot, column)` for each dense slot that stands for a column of the basis.
  template <class Visit>
  void for_each_dense(Visit visit) const;
  /// `visit(cell, column)` likewise.
  template <class Visit>
  void for_each_cell(const Group& group, Visit visit) const;
  void gather_pairs(const double* table, const Group& later, const Group& earlier,
                    BlockGram& gram) const;

  const DesignMatrix& design_;
  Partition partition_;
  std::size_t array_width_ = 0;
  std::vector<std::size_t> dense_columns_;
  std::vector<Group> groups_;
  std::size_t cells_ = 0;
  std::size_t tile_rows_ = 0;
  std::vector<Slots> recipes_;
  std::vector<std::size_t> replacements_;
  std::vector<char> replaced_;
};

}  // namespace expfam
