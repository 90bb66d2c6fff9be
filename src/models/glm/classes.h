#pragma once

// What a pass does only for a response of three or more classes. The solver sees one long list of
// columns: the design's, for each class but the first in turn.

#include <functional>
#include <span>
#include <vector>

#include "design/tile.h"
#include "models/glm/rows.h"

namespace expfam {

/// Under separation it is not whole rows that are set aside, but the classes that a row cannot
/// have. Flags those that `moves` leave behind the row's own by more than `threshold`.
void bar_classes(const LikelihoodTile& view, std::span<double* const> moves, double threshold,
                 std::span<double* const> barred);

/// Calls `visit` with `row` set to each barred class's log-odds against the row's own, negated.
void for_each_barred(const Tile& tile, std::size_t columns, const LikelihoodTile& view,
                     std::vector<Entry>& row, const std::function<void()>& visit);

/// Sets the information and the magnitudes from those for each pair of linear predictors.
void gather_classes(const Layout& layout, std::size_t predictors, std::span<const SlotGram> grams,
                    PassSums& sums);

/// The replacements of a basis, each of which may move several linear predictors.
struct Blends {
  Blends() = default;
  /// Takes their coefficients out of `parameters`.
  Blends(const Layout& layout, std::size_t count, const Basis& basis, std::span<double> parameters);

  std::size_t predictors = 0;
  std::vector<std::size_t> columns;
  std::vector<double> amounts;
  /// For each linear predictor of each.
  std::vector<Slots> recipes;
};

struct BlendSums {
  void clear(const Layout& layout, const Blends& blends);
  void add(const BlendSums& other);
  /// Puts them in the place of the columns that they replace.
  void gather(const Layout& layout, const Blends& blends, bool curved, PassSums& sums) const;

  std::vector<double> scores;
  std::vector<double> magnitudes;
  /// Their information with the design's columns, in the order of the recipes; and with each other.
  std::vector<Slots> cross;
  Matrix pairs;
};

/// The blends' values on a tile.
class BlendedRows {
 public:
  void load(const Blends& blends, Tile& tile, const LikelihoodTile& view);
  void add_to(const Blends& blends, std::size_t count, std::span<double* const> predictors) const;
  void add_sums(const Blends& blends, Tile& tile, const LikelihoodTile& view, BlendSums& sums);

 private:
  /// A row for each recipe; and for one blend, those times the curvature.
  Matrix values_;
  Matrix weighted_;
  std::vector<double*> rows_;
};

}  // namespace expfam
