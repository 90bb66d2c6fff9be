#include "models/glm/classes.h"

#include <algorithm>
#include <cmath>

namespace expfam {
namespace {

void point_at_rows(Matrix& matrix, std::vector<double*>& rows) {
  rows.resize(matrix.rows());
  for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = matrix[k];
}

}  // namespace

void bar_classes(const LikelihoodTile& view, std::span<double* const> moves, double threshold,
                 std::span<double* const> barred) {
  for (std::size_t i = 0; i < view.count; ++i) {
    const auto move = [&](std::size_t k) { return k == 0 ? 0 : moves[k - 1][i]; };
    const double own = move(std::size_t(view.response[i]));
    for (std::size_t k = 0; k < barred.size() && view.weights[i] > 0; ++k) {
      if (own - move(k) > threshold) barred[k][i] = 1;
    }
  }
}

void for_each_barred(const Tile& tile, std::size_t columns, const LikelihoodTile& view,
                     std::vector<Entry>& row, const std::function<void()>& visit) {
  std::vector<Entry> plain;
  const auto append = [&](std::size_t k, double sign) {
    for (const auto& [j, value] : std::span(plain).first(k == 0 ? 0 : plain.size()))
      row.push_back({((k - 1) * columns) + j, sign * value});
  };
  for (std::size_t i = 0; i < view.count; ++i) {
    for (std::size_t k = 0; k < view.barred.size(); ++k) {
      if (view.barred[k][i] == 0) continue;
      tile.read_row(i, plain);
      row.clear();
      append(std::size_t(view.response[i]), 1.0);
      append(k, -1.0);
      visit();
    }
  }
}

void gather_classes(const Layout& layout, std::size_t predictors, std::span<const SlotGram> grams,
                    PassSums& sums) {
  const std::size_t columns = layout.design().columns;
  sums.information.reset({predictors * columns});
  sums.magnitudes.clear();
  BlockGram block;
  Vector magnitudes;
  for (std::size_t k = 0; k < predictors; ++k) {
    for (std::size_t l = 0; l <= k; ++l) {
      layout.gather(grams[pair_index(k, l)], block, magnitudes);
      for (std::size_t a = 0; a < columns; ++a) {
        double* row = sums.information.others[(l * columns) + a] + (k * columns);
        for (std::size_t b = l == k ? a : 0; b < columns; ++b) row[b] = block.at(a, b);
      }
    }
    sums.magnitudes.insert(sums.magnitudes.end(), magnitudes.begin(), magnitudes.end());
  }
}

Blends::Blends(const Layout& layout, std::size_t count, const Basis& basis,
               std::span<double> parameters)
    : predictors(count) {
  const std::size_t width = layout.design().columns;
  for (const auto& [column, combination] : basis) {
    columns.push_back(column);
    amounts.push_back(std::exchange(parameters[column], 0));
    const Vector dense = to_dense(combination, parameters.size());
    for (std::size_t k = 0; k < predictors; ++k)
      recipes.push_back(layout.spread(std::span(dense).subspan(k * width, width)));
  }
}

void BlendSums::clear(const Layout& layout, const Blends& blends) {
  scores.assign(blends.columns.size(), 0.0);
  magnitudes = scores;
  cross.resize(blends.recipes.size());
  for (Slots& slots : cross) layout.clear(slots);
  pairs.reset(scores.size(), scores.size());
}

void BlendSums::add(const BlendSums& other) {
  for (std::size_t r = 0; r < scores.size(); ++r) {
    scores[r] += other.scores[r];
    magnitudes[r] = std::max(magnitudes[r], other.magnitudes[r]);
  }
  for (std::size_t k = 0; k < cross.size(); ++k) cross[k].add(other.cross[k]);
  add_scaled(1, other.pairs.flat(), pairs.flat().data());
}

void BlendSums::gather(const Layout& layout, const Blends& blends, bool curved,
                       PassSums& sums) const {
  for (std::size_t r = 0; r < scores.size(); ++r) {
    const std::size_t column = blends.columns[r];
    sums.score[column] = scores[r];
    if (!curved) continue;
    sums.magnitudes[column] = magnitudes[r];
    Vector row(sums.magnitudes.size());
    for (std::size_t k = 0; k < blends.predictors; ++k) {
      layout.gather(cross[(r * blends.predictors) + k],
                    std::span(row).subspan(k * layout.design().columns));
    }
    for (std::size_t s = 0; s < scores.size(); ++s)
      row[blends.columns[s]] = pairs[std::max(r, s)][std::min(r, s)];
    for (std::size_t j = 0; j < row.size(); ++j)
      sums.information.others[std::min(j, column)][std::max(j, column)] = row[j];
  }
}

void BlendedRows::load(const Blends& blends, Tile& tile, const LikelihoodTile& view) {
  if (blends.recipes.empty()) return;
  values_.reset(blends.recipes.size(), view.count);
  point_at_rows(values_, rows_);
  tile.add_products(blends.recipes, rows_.data());
  // Without the first class, only the differences among the others matter. Measured from the row's
  // own class, a blend that changes none of them is 0, and does not have to cancel in the sums.
  for (std::size_t i = 0; i < view.count && !view.barred.empty(); ++i) {
    for (std::size_t first = 0; first < rows_.size() && view.barred[0][i] != 0;
         first += blends.predictors) {
      const double own = values_[first + std::size_t(view.response[i]) - 1][i];
      for (std::size_t k = 0; k < blends.predictors; ++k) values_[first + k][i] -= own;
    }
  }
}

void BlendedRows::add_to(const Blends& blends, std::size_t count,
                         std::span<double* const> predictors) const {
  for (std::size_t k = 0; k < blends.recipes.size(); ++k) {
    add_scaled(blends.amounts[k / blends.predictors], {values_[k], count},
               predictors[k % blends.predictors]);
  }
}

void BlendedRows::add_sums(const Blends& blends, Tile& tile, const LikelihoodTile& view,
                           BlendSums& sums) {
  const std::size_t count = blends.predictors;
  for (std::size_t r = 0; r < blends.columns.size(); ++r) {
    for (std::size_t k = 0; k < count; ++k)
      sums.scores[r] += dot({view.scores[k], view.count}, values_[(r * count) + k]);
    if (view.information == Information::kNone) continue;
    weighted_.reset(count, view.count);
    for (std::size_t l = 0; l < count; ++l) {
      const double* values = values_[(r * count) + l];
      for (std::size_t i = 0; i < view.count; ++i)
        sums.magnitudes[r] = std::max(sums.magnitudes[r], std::abs(values[i]));
      for (std::size_t k = 0; k < count; ++k) {
        const double* curvature = view.curvatures[pair_index(k, l)];
        for (std::size_t i = 0; i < view.count; ++i) weighted_[k][i] += curvature[i] * values[i];
      }
    }
    point_at_rows(weighted_, rows_);
    tile.add_transposed_products(rows_.data(), std::span(sums.cross).subspan(r * count, count));
    const std::size_t length = count * values_.stride();  // a blend's rows, as one
    add_product({r + 1, values_[0], length, length}, weighted_[0], sums.pairs[r]);
  }
}

}  // namespace expfam
