#include "design/tile.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.h"

namespace expfam {
namespace {

void multiply(const double* a, const double* b, std::size_t count, double* out) {
  for (std::size_t i = 0; i < count; ++i) out[i] = a[i] * b[i];
}

}  // namespace

void Tile::load(std::size_t first, std::size_t count) {
  const DesignMatrix& design = layout_.design();
  const std::vector<Group>& groups = layout_.groups();
  const std::size_t stride = round_up(count, kPadding);
  const std::size_t width = layout_.array_width();
  numbers_.resize(stride * (layout_.dense_slots() - width + groups.size()));
  double* scratch = numbers_.data();

  dense_ = {.count = count, .block_width = width, .block_stride = width};
  if (design.array && !design.array->sparse()) {
    array_values_.resize(count * width);
    dense_.block = design.array->values.view(first * width, count * width, array_values_.data());
  }
  columns_.clear();
  for (const DenseColumn& column : design.dense) {
    columns_.push_back(column.product.empty() ? kOnes.data()
                                              : load_product(column.product, first, scratch));
  }

  coded_.clear();
  starts_.clear();
  if (design.array && design.array->sparse()) {
    load_sparse(*design.array, first);
  } else {
    codes_.resize(stride * groups.size());
    for (const Group& group : groups) {
      std::int32_t* codes = codes_.data() + (stride * coded_.size());
      load_codes(group, first, codes);
      coded_.push_back(
          {&group, codes,
           group.product.empty() ? nullptr : load_product(group.product, first, scratch)});
    }
  }

  for (const Slots& recipe : layout_.recipes()) {
    dense_.columns = std::span(columns_).first(design.dense.size());
    std::fill_n(scratch, count, 0.0);
    add_product(recipe, scratch);
    columns_.push_back(std::exchange(scratch, scratch + stride));
  }
  dense_.columns = columns_;
}

const double* Tile::load_product(const std::vector<Numbers>& product, std::size_t first,
                                 double*& scratch) {
  const std::size_t count = dense_.count;
  double* own = std::exchange(scratch, scratch + round_up(count, kPadding));
  const double* result = product[0].view(first, count, own);
  for (std::size_t k = 1; k < product.size(); ++k) {
    std::array<double, kMostTileRows> factor;
    multiply(result, product[k].view(first, count, factor.data()), count, own);
    result = own;
  }
  return result;
}

void Tile::load_codes(const Group& group, std::size_t first, std::int32_t* codes) {
  const std::size_t count = dense_.count;
  group.factors.back().codes.copy(first, count, codes);
  for (std::size_t k = group.factors.size() - 1; k-- > 0;) {
    std::array<std::int32_t, kMostTileRows> faster;
    group.factors[k].codes.copy(first, count, faster.data());
    cross_codes(codes, faster.data(), group.factors[k].count, {codes, count});
  }
}

void Tile::load_sparse(const ArrayBlock& array, std::size_t first) {
  std::array<double, kMostTileRows + 1> starts;
  array.starts.copy(first, dense_.count + 1, starts.data());
  for (std::size_t i = 0; i <= dense_.count; ++i) {
    starts_.push_back(std::size_t(starts[i] - starts[0]));
  }
  const auto begin = static_cast<std::size_t>(starts[0]);
  codes_.resize(starts_.back());
  array_values_.resize(starts_.back());
  array.indices.copy(begin, codes_.size(), codes_.data());
  coded_.push_back({layout_.groups().data(), codes_.data(),
                    array.values.view(begin, codes_.size(), array_values_.data())});
}

template <class Number>
std::span<const Lookup<Number>> Tile::lookups_in(Number* tables, std::size_t stride,
                                                 std::vector<Lookup<Number>>& list) const {
  list.clear();
  for (const auto& [group, codes, values] : coded_) {
    list.push_back({tables + (group->offset * stride), codes, values});
  }
  return list;
}

void Tile::add_products(std::span<const Slots> v, double* const* out) {
  add_products(dense_, v, out);
}

void Tile::add_products(std::span<const Slots> v, std::span<const std::size_t> slots,
                        double* const* out) {
  gathered_.resize(dense_.count * slots.size());
  double* to = gathered_.data();
  for (std::size_t i = 0; i < dense_.count; ++i) {
    for (const std::size_t slot : slots) *to++ = dense_value(i, slot);
  }
  add_products({dense_.count, gathered_.data(), slots.size(), slots.size()}, v, out);
}

void Tile::add_products(const DenseRows& dense, std::span<const Slots> v, double* const* out) {
  factors_.clear();
  for (const Slots& slots : v) factors_.push_back(slots.dense.data());
  expfam::add_products(dense, factors_, out);
  for (std::size_t k = 0; k < v.size() && !coded_.empty(); ++k) {
    if (starts_.empty()) {
      gather(lookups_in(v[k].cells.data(), 1, readers_), {out[k], dense_.count});
    } else {
      add_sparse_product(v[k].cells.data(), out[k]);
    }
  }
}

void Tile::add_transposed_products(const double* const* v, std::span<Slots> sums) {
  results_.clear();
  for (Slots& slots : sums) results_.push_back(slots.dense.data());
  expfam::add_transposed_products(dense_, {v, sums.size()}, results_.data());
  for (std::size_t k = 0; k < sums.size() && !coded_.empty(); ++k) {
    if (starts_.empty()) {
      scatter(lookups_in(sums[k].cells.data(), 1, writers_), {v[k], dense_.count});
    } else {
      add_sparse_transposed_product(v[k], sums[k].cells.data());
    }
  }
}

void Tile::add_sparse_product(const double* v, double* out) const {
  const auto [group, codes, values] = coded_[0];
  for (std::size_t i = 0; i < dense_.count; ++i) {
    double sum = 0;
    for (std::size_t k = starts_[i]; k < starts_[i + 1]; ++k) sum += values[k] * v[codes[k]];
    out[i] += sum;
  }
}

void Tile::add_sparse_transposed_product(const double* v, double* sums) const {
  const auto [group, codes, values] = coded_[0];
  for (std::size_t i = 0; i < dense_.count; ++i) {
    const double factor = v[i];
    for (std::size_t k = starts_[i]; k < starts_[i + 1]; ++k) sums[codes[k]] += values[k] * factor;
  }
}

void Tile::add_moments(const double* weights, std::span<const double> shift,
                       SlotMoments& sums) const {
  expfam::add_moments(dense_, weights, shift.data(), sums.first.dense.data(),
                      sums.second.dense.data());
  sums.weight += dot({weights, dense_.count}, kOnes.data());
  for (std::size_t i = 0; i < dense_.count && !coded_.empty(); ++i) {
    const double weight = weights[i];
    for (const auto& [group, codes, values] : coded_) {
      const std::size_t begin = starts_.empty() ? i : starts_[i];
      bool rising = true;  // or else a sparse row may store a column twice
      for (std::size_t k = begin; k < (starts_.empty() ? i + 1 : starts_[i + 1]); ++k) {
        const double value = values != nullptr ? values[k] : 1;
        double partner = value;
        rising = rising && (k == begin || codes[k] > codes[k - 1]);
        for (std::size_t j = begin; !rising && j < k; ++j)
          partner += codes[j] == codes[k] ? 2 * values[j] : 0;
        sums.first.cells[group->offset + codes[k]] += weight * value;
        sums.second.cells[group->offset + codes[k]] += weight * value * partner;
      }
    }
  }
}

void Tile::add_gram(const double* weights, SlotGram& gram) {
  if (coded_.empty() && dense_.block_width == 0 && dense_.width() <= kNarrow) {
    alignas(64) std::array<double, kMostTileRows> scratch;
    return add_narrow_gram(dense_, weights, gram.magnitudes.dense.data(), scratch.data(),
                           gram.dense);
  }
  const ColumnSizes sizes{gram.magnitudes.dense.data(),
                          gram.squares.empty() ? nullptr : gram.squares.data()};
  const double usual = std::signbit(weights[0]) ? -1 : 1;
  for (const double sign : {usual, -usual}) {
    const bool other_sign = packed_.add_gram(dense_, weights, sign, sizes, gram.dense);
    if (starts_.empty()) {
      packed_.add_by_code(lookups_in(gram.tables.data(), table_stride(dense_.width()), writers_));
    }
    if (!other_sign) break;
  }
  if (starts_.empty()) {
    add_coded_gram(weights, gram);
  } else {
    add_sparse_gram(weights, gram);
  }
}

void Tile::add_coded_gram(const double* weights, SlotGram& gram) {
  const std::size_t count = dense_.count;
  const Layout::Tables tables = layout_.tables();
  double* pairs = gram.tables.data() + tables.pairs;
  constexpr std::size_t kBatch = 3;
  std::array<std::array<std::int32_t, kMostTileRows>, kBatch> crossed;
  std::array<std::array<double, kMostTileRows>, kBatch> scales;
  writers_.clear();
  const auto add = [&](double* table, const std::int32_t* codes, const double* a, const double* b) {
    double* product = scales[writers_.size()].data();
    if (a != nullptr && b != nullptr) multiply(a, b, count, product);
    writers_.push_back({table, codes, a == nullptr ? b : (b == nullptr ? a : product)});
    if (writers_.size() < kBatch) return;
    scatter(writers_, {weights, count});
    writers_.clear();
  };
  for (const Coded& later : coded_) {
    const auto& [group, codes, values] = later;
    if (layout_.needs_diagonal(*group)) {
      add(gram.tables.data() + tables.diagonal + group->offset, codes, values, values);
    }
    double* magnitudes = gram.magnitudes.cells.data() + group->offset;
    for (std::size_t i = 0; values != nullptr && i < count; ++i) {
      if (std::abs(values[i]) > magnitudes[codes[i]]) magnitudes[codes[i]] = std::abs(values[i]);
    }
    for (const Coded* earlier = coded_.data(); earlier != &later; ++earlier) {
      std::int32_t* both = crossed[writers_.size()].data();
      cross_codes(codes, earlier->codes, earlier->group->cells, {both, count});
      add(std::exchange(pairs, pairs + (group->cells * earlier->group->cells)), both, values,
          earlier->values);
    }
  }
  scatter(writers_, {weights, count});
}

void Tile::add_sparse_gram(const double* weights, SlotGram& gram) const {
  const auto& [group, codes, values] = coded_[0];
  const Layout::Tables tables = layout_.tables();
  const std::size_t stride = table_stride(columns_.size());
  double* diagonal = gram.tables.data() + tables.diagonal;
  for (std::size_t i = 0; i < dense_.count; ++i) {
    for (std::size_t k = starts_[i]; k < starts_[i + 1]; ++k) {
      const std::size_t cell = codes[k];
      const double weighted = weights[i] * values[k];
      for (std::size_t j = 0; j < columns_.size(); ++j) {
        gram.tables[(cell * stride) + j] += weighted * columns_[j][i];
      }
      diagonal[cell] += weighted * values[k];
      gram.magnitudes.cells[cell] = std::max(gram.magnitudes.cells[cell], std::abs(values[k]));
      double* pairs = gram.tables.data() + tables.pairs + (cell * group->cells);
      for (std::size_t j = starts_[i]; j < k; ++j) pairs[codes[j]] += weighted * values[j];
    }
  }
}

void Tile::read_row(std::size_t i, std::vector<Entry>& entries) const {
  entries.clear();
  for (std::size_t slot = 0; slot < dense_.block_width + layout_.design().dense.size(); ++slot) {
    const double value = dense_value(i, slot);
    if (value != 0) entries.push_back({layout_.design_column(slot), value});
  }
  const auto dense = std::ssize(entries);
  for (const Coded& coded : coded_) {
    const std::size_t end = starts_.empty() ? i + 1 : starts_[i + 1];
    for (std::size_t k = starts_.empty() ? i : starts_[i]; k < end; ++k) {
      Layout::for_each_column(*coded.group, coded.codes[k], [&](std::size_t column) {
        entries.push_back({column, coded.values != nullptr ? coded.values[k] : 1});
      });
    }
  }
  // The groups' order depends on the levels that other rows have, and a sum's rounding should not.
  if (starts_.empty()) std::sort(entries.begin() + dense, entries.end());
}

}  // namespace expfam
