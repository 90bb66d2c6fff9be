#include "design/layout.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "linalg/gram.h"
#include "linalg/products.h"

namespace expfam {
namespace {

/// The tables for all pairs of groups should fit in the L2 cache.
constexpr std::size_t kMostPairCells = 60'000;
/// From this width on, X'WX takes longer than all the other passes of a fit together.
constexpr std::size_t kWide = 160;
/// A shorter run saves too little to be worth eliminating.
constexpr std::size_t kShortestRun = 24;

void raise(std::span<const double> from, std::span<double> to) {
  for (std::size_t k = 0; k < from.size(); ++k) to[k] = std::max(to[k], from[k]);
}

/// Crosses `group` with one more term, whose code varies slowest.
void join(Group& group, const CodedTerm& term) {
  const std::size_t before = group.cells;
  group.cells *= term.columns.size();
  group.factors.insert(group.factors.end(), term.factors.begin(), term.factors.end());
  group.product = term.product;
  for (std::vector<std::int32_t>& columns : group.columns) {
    columns.resize(group.cells);
    for (std::size_t cell = before; cell < group.cells; ++cell) {
      columns[cell] = columns[cell - before];
    }
  }
  std::vector<std::int32_t>& columns = group.columns.emplace_back();
  for (const std::int32_t column : term.columns) columns.insert(columns.end(), before, column);
}

/// The longest run of adjacent columns that belong to one coded term.
Partition longest_run(const DesignMatrix& design) {
  Partition best{design.columns};
  for (const CodedTerm& term : design.coded) {
    std::size_t first = design.columns;
    std::size_t last = 0;
    std::size_t count = 0;
    for (const std::int32_t column : term.columns) {
      if (column == kNoColumn) continue;
      first = std::min<std::size_t>(first, column);
      last = std::max<std::size_t>(last, column);
      ++count;
    }
    if (count >= kShortestRun && count > best.count && last - first + 1 == count) {
      best = {design.columns, first, count};
    }
  }
  return best;
}

}  // namespace

void SlotGram::add(const SlotGram& other) {
  add_scaled(1, other.dense.flat(), dense.flat().data());
  add_scaled(1, other.tables, tables.data());
  add_scaled(1, other.squares, squares.data());
  raise(other.magnitudes.dense, magnitudes.dense);
  raise(other.magnitudes.cells, magnitudes.cells);
}

double SlotGram::rounding() const {
  double worst = 0;
  for (std::size_t j = 0; j < dense.rows() && !squares.empty(); ++j) {
    const double own = std::abs(dense[j][j]);  // between two classes, all weights are negative
    worst = std::max({worst, kEpsilon, own == squares[j] ? 0 : std::abs((own / squares[j]) - 1)});
  }
  return worst;
}

Layout::Layout(const DesignMatrix& design)
    : design_(design), partition_(longest_run(design)), replaced_(design.columns) {
  if (design.array) {
    std::vector<std::int32_t> columns(design.array->width);
    std::iota(columns.begin(), columns.end(), design.columns - columns.size());
    if (design.array->sparse()) {
      groups_.push_back({.cells = columns.size(), .columns = {columns}});
    } else {
      array_width_ = columns.size();
      dense_columns_.assign(columns.begin(), columns.end());
    }
  }
  for (const DenseColumn& column : design.dense) dense_columns_.push_back(column.column);
  form_groups();
  for (Group& group : groups_) group.offset = std::exchange(cells_, cells_ + group.cells);

  // A tile is read twice and packed twice, so it should stay in the L2 cache; but under 128 rows
  // the Gram kernel would spend its time on its sums.
  constexpr std::size_t kTileElements = 8192;
  tile_rows_ = std::clamp<std::size_t>(std::bit_floor(kTileElements / (dense_columns_.size() + 1)),
                                       128, kMostTileRows);
}

void Layout::form_groups() {
  std::vector<const CodedTerm*> terms;
  for (const CodedTerm& term : design_.coded) terms.push_back(&term);
  std::ranges::stable_sort(terms, std::greater(),
                           [](const CodedTerm* term) { return term->columns.size(); });
  // With few rows, mapping the larger tables back to columns would cost more than joining saves.
  const std::size_t budget = std::min(kMostPairCells, design_.rows / 8);
  for (std::size_t limit = 512; !terms.empty() && limit > 0; limit = limit * 3 / 4) {
    groups_.clear();
    for (const CodedTerm* term : terms) {
      const auto group = std::ranges::find_if(groups_, [&](const Group& other) {
        return term->product.empty() && other.product.empty() &&
               other.cells * term->columns.size() <= limit;
      });
      join(group != groups_.end() ? *group : groups_.emplace_back(), *term);
    }
    if (pair_cells() + limit <= budget || groups_.size() == terms.size()) return;
  }
}

std::size_t Layout::pair_cells() const {
  std::size_t pairs = 0;
  std::size_t before = 0;
  for (const Group& group : groups_) {
    pairs += group.cells * std::exchange(before, before + group.cells);
  }
  return design_.array ? before * before : pairs;
}

void Layout::use(const Basis& basis) {
  for (const std::size_t column : replacements_) replaced_[column] = 0;
  replacements_.clear();
  recipes_.clear();
  for (const Replacement& replacement : basis) {
    recipes_.push_back(spread_plain(to_dense(replacement.combination, design_.columns)));
    replacements_.push_back(replacement.column);
    replaced_[replacement.column] = 1;
  }
}

Layout::Tables Layout::tables() const {
  const std::size_t diagonal = cells_ * table_stride(dense_slots());
  return {diagonal, diagonal + cells_, diagonal + cells_ + pair_cells()};
}

double Layout::product_cost() const {
  const auto dense = double(dense_slots());
  return (2 * dense) + (4 * entries_per_row());
}

double Layout::gram_cost() const {
  const auto dense = double(dense_slots());
  const double entries = entries_per_row();
  return (dense * dense / 14) + (2 * dense) + (entries * (3 + (dense / 2))) +
         (1.5 * entries * entries);
}

double Layout::entries_per_row() const {
  if (!design_.array || !design_.array->sparse()) return double(groups_.size());
  return double(design_.array->values.size()) / double(design_.rows + 1);
}

void Layout::clear(Slots& slots) const {
  slots.dense.assign(round_up(dense_slots(), kPadding), 0.0);
  slots.cells.assign(cells_, 0.0);
}

void Layout::clear(SlotGram& gram, bool single_precision) const {
  const bool single = single_precision && groups_.empty() && dense_slots() >= kWide;
  gram.squares.assign(single ? round_up(dense_slots(), kPadding) : 0, 0.0);
  gram.dense.reset(dense_slots(), dense_slots());
  assign_zeros(gram.tables, tables().size);
  clear(gram.magnitudes);
}

template <class Visit>
void Layout::for_each_dense(Visit visit) const {
  for (std::size_t slot = 0; slot < dense_columns_.size(); ++slot) {
    if (replaced_[dense_columns_[slot]] == 0) visit(slot, dense_columns_[slot]);
  }
  for (std::size_t k = 0; k < replacements_.size(); ++k) {
    visit(dense_columns_.size() + k, replacements_[k]);
  }
}

template <class Visit>
void Layout::for_each_cell(const Group& group, Visit visit) const {
  for (std::size_t cell = 0; cell < group.cells; ++cell) {
    for_each_column(group, cell, [&](std::size_t column) {
      if (replaced_[column] == 0) visit(cell, column);
    });
  }
}

Slots Layout::spread_plain(std::span<const double> coefficients) const {
  Slots slots;
  clear(slots);
  for (std::size_t slot = 0; slot < dense_columns_.size(); ++slot) {
    slots.dense[slot] = coefficients[dense_columns_[slot]];
  }
  for (const Group& group : groups_) {
    for (std::size_t cell = 0; cell < group.cells; ++cell) {
      for_each_column(group, cell, [&](auto column) {
        slots.cells[group.offset + cell] += coefficients[column];
      });
    }
  }
  return slots;
}

Slots Layout::spread(std::span<const double> coefficients) const {
  Slots slots;
  clear(slots);
  for_each_dense([&](auto slot, auto column) { slots.dense[slot] = coefficients[column]; });
  for (const Group& group : groups_) {
    for_each_cell(group, [&](auto cell, auto column) {
      slots.cells[group.offset + cell] += coefficients[column];
    });
  }
  return slots;
}

void Layout::gather(const Slots& slots, std::span<double> sums) const {
  for_each_dense([&](auto slot, auto column) { sums[column] += slots.dense[slot]; });
  for (const Group& group : groups_) {
    for_each_cell(
        group, [&](auto cell, auto column) { sums[column] += slots.cells[group.offset + cell]; });
  }
}

void Layout::gather(const SlotGram& slots, BlockGram& gram, std::vector<double>& magnitudes) const {
  gram.reset(partition_);
  magnitudes.assign(design_.columns, 0.0);
  for_each_dense([&](std::size_t slot, std::size_t column) {
    magnitudes[column] = slots.magnitudes.dense[slot];
    for_each_dense([&](std::size_t other_slot, std::size_t other) {
      if (other_slot <= slot) gram.add(column, other, slots.dense[slot][other_slot]);
    });
  });

  const bool sparse = design_.array && design_.array->sparse();
  const Tables starts = tables();
  const std::size_t stride = table_stride(dense_slots());
  const double* pairs = slots.tables.data() + starts.pairs;
  for (const Group& group : groups_) {
    for_each_cell(group, [&](std::size_t cell, std::size_t column) {
      const std::size_t slot = group.offset + cell;
      magnitudes[column] = sparse || !group.product.empty() ? slots.magnitudes.cells[slot] : 1;
      for_each_dense([&](std::size_t dense_slot, std::size_t other) {
        gram.add(column, other, slots.tables[(slot * stride) + dense_slot]);
      });
      for_each_column(group, cell, [&](std::size_t other) {
        if (other <= column && replaced_[other] == 0) {
          gram.add(column, other,
                   slots.tables[needs_diagonal(group) ? starts.diagonal + slot : slot * stride]);
        }
      });
    });
    for (const Group* earlier = groups_.data(); earlier != &group; ++earlier) {
      gather_pairs(pairs, group, *earlier, gram);
      pairs += group.cells * earlier->cells;
    }
    if (sparse) gather_pairs(pairs, group, group, gram);
  }
}

void Layout::gather_pairs(const double* table, const Group& later, const Group& earlier,
                          BlockGram& gram) const {
  std::vector<std::pair<std::size_t, std::size_t>> cells;  // of the later group, by column
  for_each_cell(later,
                [&](std::size_t cell, std::size_t column) { cells.emplace_back(column, cell); });
  std::ranges::sort(cells);
  std::vector<double> row(earlier.cells);
  for (std::size_t k = 0; k < cells.size(); ++k) {
    const auto [column, cell] = cells[k];
    add_scaled(1, {table + (cell * earlier.cells), earlier.cells}, row.data());
    if (k + 1 < cells.size() && cells[k + 1].first == column) continue;
    for_each_cell(earlier, [&](std::size_t other_cell, std::size_t other) {
      if (row[other_cell] == 0) return;
      // A sparse row may store one column twice; that pair counts in both orders.
      gram.add(column, other, (column == other ? 2 : 1) * row[other_cell]);
    });
    std::ranges::fill(row, 0.0);
  }
}

}  // namespace expfam
