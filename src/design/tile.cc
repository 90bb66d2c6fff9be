#include "design/tile.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace expfam {
namespace {

constexpr std::array<double, kMostTileRows> kOnes = [] {
  std::array<double, kMostTileRows> ones{};
  ones.fill(1);
  return ones;
}();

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
    std::array<double, kMostTileRows> factor;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    multiply(result, product[k].view(first, count, factor.data()), count, own);
    result = own;
  }
  return result;
}

void Tile::load_codes(const Group& group, std::size_t first, std::int32_t* codes) {
  const std::size_t count = dense_.count;
  group.factors.back().codes.copy(first, count, codes);
  for (std::size_t k = group.factors.size() - 1; k-- > 0;) {
    std::array<std::int32_t, kMostTileRows>
        faster;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    group.factors[k].codes.copy(first, count, faster.data());
    const auto levels = static_cast<std::int32_t>(group.factors[k].count);
    for (std::size_t i = 0; i < count; ++i) codes[i] = (codes[i] * levels) + faster[i];
  }
}

void Tile::load_sparse(const ArrayBlock& array, std::size_t first) {
  std::array<double, kMostTileRows + 1> starts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  array.starts.copy(first, dense_.count + 1, starts.data());
  for (std::size_t i = 0; i <= dense_.count; ++i)
    starts_.push_back(std::size_t(starts[i] - starts[0]));
  const auto begin = static_cast<std::size_t>(starts[0]);
  codes_.resize(starts_.back());
  array_values_.resize(starts_.back());
  array.indices.copy(begin, codes_.size(), codes_.data());
  coded_.push_back({layout_.groups().data(), codes_.data(),
                    array.values.view(begin, codes_.size(), array_values_.data())});
}

void Tile::add_product(const Slots& v, double* out) const {
  expfam::add_product(dense_, v.dense.data(), out);
  const std::size_t count = dense_.count;
  for (const auto& [group, codes, values] : coded_) {
    const double* table = v.cells.data() + group->offset;
    if (!starts_.empty()) {
      for (std::size_t i = 0; i < count; ++i) {
        double sum = 0;
        for (std::size_t k = starts_[i]; k < starts_[i + 1]; ++k)
          sum += values[k] * table[codes[k]];
        out[i] += sum;
      }
    } else if (values != nullptr) {
      for (std::size_t i = 0; i < count; ++i) out[i] += values[i] * table[codes[i]];
    } else {
      for (std::size_t i = 0; i < count; ++i) out[i] += table[codes[i]];
    }
  }
}

void Tile::add_transposed_product(const double* v, Slots& sums) const {
  expfam::add_transposed_product(dense_, v, sums.dense.data());
  const std::size_t count = dense_.count;
  for (const auto& [group, codes, values] : coded_) {
    double* table = sums.cells.data() + group->offset;
    if (!starts_.empty()) {
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t k = starts_[i]; k < starts_[i + 1]; ++k)
          table[codes[k]] += values[k] * v[i];
      }
    } else if (values != nullptr) {
      for (std::size_t i = 0; i < count; ++i) table[codes[i]] += values[i] * v[i];
    } else {
      for (std::size_t i = 0; i < count; ++i) table[codes[i]] += v[i];
    }
  }
}

void Tile::add_gram(const double* weights, SlotGram& gram) {
  pack(dense_, weights, packed_, gram.magnitudes.dense.data());
  expfam::add_gram(packed_, gram.dense);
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
  std::array<double, kMostTileRows> scratch;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (const Coded& later : coded_) {
    const auto& [group, codes, values] = later;
    add_rows_by_code(packed_, codes, values,
                     gram.tables.data() + (group->offset * table_stride(packed_.width)));
    double* diagonal = gram.tables.data() + tables.diagonal + group->offset;
    const double* weighted = weights;
    if (values != nullptr) {
      multiply(weights, values, count, scratch.data());
      weighted = scratch.data();
      double* magnitudes = gram.magnitudes.cells.data() + group->offset;
      for (std::size_t i = 0; i < count; ++i) {
        diagonal[codes[i]] += weighted[i] * values[i];
        magnitudes[codes[i]] = std::max(magnitudes[codes[i]], std::abs(values[i]));
      }
    } else {
      for (std::size_t i = 0; i < count; ++i) diagonal[codes[i]] += weights[i];
    }
    for (const Coded* earlier = coded_.data(); earlier != &later; ++earlier) {
      const std::size_t cells = earlier->group->cells;
      const std::int32_t* others = earlier->codes;
      if (const double* scales = earlier->values) {
        for (std::size_t i = 0; i < count; ++i)
          pairs[(codes[i] * cells) + others[i]] += weighted[i] * scales[i];
      } else {
        for (std::size_t i = 0; i < count; ++i)
          pairs[(codes[i] * cells) + others[i]] += weighted[i];
      }
      pairs += group->cells * cells;
    }
  }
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
      for (std::size_t j = 0; j < columns_.size(); ++j)
        gram.tables[(cell * stride) + j] += weighted * columns_[j][i];
      diagonal[cell] += weighted * values[k];
      gram.magnitudes.cells[cell] = std::max(gram.magnitudes.cells[cell], std::abs(values[k]));
      double* pairs = gram.tables.data() + tables.pairs + (cell * group->cells);
      for (std::size_t j = starts_[i]; j < k; ++j) pairs[codes[j]] += weighted * values[j];
    }
  }
}

void Tile::read_row(std::size_t i, std::vector<Entry>& entries) const {
  entries.clear();
  const std::size_t width = dense_.block_width;
  for (std::size_t slot = 0; slot < width + layout_.design().dense.size(); ++slot) {
    const double value =
        slot < width ? dense_.block[(i * width) + slot] : columns_[slot - width][i];
    if (value != 0) entries.push_back({layout_.design_column(slot), value});
  }
  for (const Coded& coded : coded_) {
    const std::size_t end = starts_.empty() ? i + 1 : starts_[i + 1];
    for (std::size_t k = starts_.empty() ? i : starts_[i]; k < end; ++k) {
      Layout::for_each_column(*coded.group, coded.codes[k], [&](std::size_t column) {
        entries.push_back({column, coded.values != nullptr ? coded.values[k] : 1});
      });
    }
  }
}

}  // namespace expfam
