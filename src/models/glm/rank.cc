#include "models/glm/rank.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "expfam/error.h"
#include "linalg/products.h"

namespace expfam {
namespace {

/// A remainder this small, relative to the terms that cancelled in it, is rounding. It allows for
/// data printed with 15 digits; NIST's hardest regression (Filip) has 1e-10.
constexpr double kDependence = 1e-14;
/// Each round gains six digits on at least one column.
constexpr int kMostRounds = 40;

class RankFinder {
 public:
  RankFinder(RowSource& rows, const SetAside& set_aside, std::vector<char> omitted,
             const Control& control)
      : rows_(rows), columns_(rows.shape().columns), control_(control) {
    request_.information = Information::kUnit;
    request_.set_aside = set_aside;
    rank_.omitted = std::move(omitted);
    rank_.omitted.resize(columns_);
  }

  Rank run(Vector& coefficients) {
    measure();
    const Basis plain = request_.basis;
    const Vector original = coefficients;
    // Where a factor is eliminated first, the columns found dependent are not the later ones. So
    // the dependencies are sorted out, and the basis is found again without the right columns.
    while (true) {
      coefficients = reduced(original);
      for (const Replacement& scaling : plain) {
        coefficients[scaling.column] /= scaling.combination[0].value;
      }
      std::vector<SparseVector> found = orthogonalise(coefficients);
      // Exact dependencies need no sorting out, and leave no basis to find.
      if (found.empty() || request_.basis.empty()) {
        for (SparseVector& combination : found) add_null(std::move(combination));
        coefficients = reduced(std::move(coefficients));
        break;
      }
      const RootForm spread = to_design(request_.basis, cholesky_.inverse(control_));
      for (std::size_t j = 0; j < columns_; ++j) {
        resolution_[j] = std::max(resolution_[j], spread.deviation(j));
      }
      for (SparseVector& combination : found) add_null(std::move(combination));
      request_.basis = plain;
      if (plain_gram_) sums_.information = *plain_gram_;
    }
    return finish();
  }

 private:
  /// The columns' lengths, with extreme columns scaled by a power of two.
  void measure() {
    rows_.sum(request_, sums_);
    rank_.magnitudes = sums_.magnitudes;
    rank_.rows = sums_.totals.information;
    Vector scales(columns_, 1);
    for (std::size_t j = 0; j < columns_; ++j) {
      if (!is_extreme(rank_.magnitudes[j]) || std::isinf(rank_.magnitudes[j])) continue;
      scales[j] = std::ldexp(1.0, -std::max(std::ilogb(rank_.magnitudes[j]), -1000));
      request_.basis.push_back({j, {{j, scales[j]}}});
    }
    if (!request_.basis.empty()) rows_.sum(request_, sums_);
    for (std::size_t j = 0; j < columns_; ++j) {
      lengths_.push_back(std::sqrt(sums_.information.diagonal(j)) / scales[j]);
      if (!std::isfinite(lengths_.back())) {
        throw NoAnswerError("a column of the model overflows; rescale its variables");
      }
    }
    resolution_.resize(columns_);
  }

  /// The length of the terms that cancel in a combination.
  [[nodiscard]] double size_of(const SparseVector& combination) const {
    double size = 0;
    for (const auto& [j, value] : combination) size += std::abs(value) * lengths_[j];
    return size;
  }

  /// Improves the basis until every column is sound or dependent. Returns the dependencies.
  std::vector<SparseVector> orthogonalise(Vector& coefficients) {
    std::vector<char> omitted = rank_.omitted;
    std::vector<SparseVector> found;
    for (int round = 0; round < kMostRounds; ++round) {
      Vector floors(columns_);
      for (const Replacement& replacement : request_.basis) {
        floors[replacement.column] = std::pow(kDependence * size_of(replacement.combination), 2);
      }
      cholesky_.factorise(sums_.information, omitted, floors, control_);
      std::vector<WeakColumn> unclear;
      for (const WeakColumn& weak : cholesky_.weak()) {
        SparseVector combination = to_design(request_.basis, weak.remainder, columns_);
        if (make_exact(combination) ||
            std::sqrt(weak.bound) <= 2 * kDependence * size_of(combination)) {
          omitted[weak.column] = 1;
          found.push_back(std::move(combination));
        } else {
          unclear.push_back(weak);
        }
      }
      if (unclear.empty()) return found;
      replace_weak(unclear, columns_, request_.basis);
      adjust_for(unclear, coefficients);
      if (!plain_gram_) plain_gram_ = std::move(sums_.information);
      rows_.sum(request_, sums_);
    }
    throw NoAnswerError(
        "the columns are too nearly dependent to tell which are aliased; use poly() for high "
        "powers");
  }

  /// The Gram matrix of indicators holds counts, so it can prove a dependency among them, as
  /// between nested or unconnected factors. If it does, the combination loses its rounding.
  bool make_exact(SparseVector& combination) const {
    if (!request_.basis.empty()) return false;
    SparseVector signs;
    for (const auto& [j, value] : combination) {
      const double whole = std::round(value);
      if (whole == 0) continue;
      if (std::abs(whole) != 1 || rows_.shape().indicators[j] == 0) return false;
      signs.push_back({j, whole});
    }
    for (const Entry& row : signs) {
      double sum = 0;
      for (const auto& [j, sign] : signs) sum += sign * sums_.information.at(row.index, j);
      if (sum != 0) return false;
    }
    combination = std::move(signs);
    return true;
  }

  /// An entry is rounding if a remainder at the limit of dependence could have caused it.
  [[nodiscard]] SparseVector clear_entries(SparseVector combination) const {
    const double noise = 10 * kDependence * size_of(combination);
    std::erase_if(combination,
                  [&](Entry e) { return std::abs(e.value) <= noise * resolution_[e.index]; });
    return combination;
  }

  /// Keeps the dependencies in echelon form, each under its last column.
  void add_null(SparseVector combination) {
    while (true) {
      const double noise = kDependence * size_of(combination);
      std::erase_if(combination,
                    [&](Entry e) { return std::abs(e.value) * lengths_[e.index] < noise; });
      const SparseVector clear = clear_entries(combination);
      if (clear.empty()) {
        throw NoAnswerError("the columns are too nearly dependent to tell which are aliased");
      }
      const Entry last = clear.back();
      const auto [known, added] = null_.try_emplace(last.index, combination);
      if (added) {
        rank_.omitted[last.index] = 1;
        return;
      }
      Vector dense = to_dense(combination, columns_);
      eliminate(last.index, known->second, dense);
      combination = to_sparse(dense);
    }
  }

  static void eliminate(std::size_t column, const SparseVector& combination, Vector& from) {
    const double pivot = std::ranges::find(combination, column, &Entry::index)->value;
    add_scaled(-from[column] / pivot, combination, from);
    from[column] = 0;
  }

  [[nodiscard]] Vector reduced(Vector coefficients) const {
    for (const auto& [column, combination] : null_) eliminate(column, combination, coefficients);
    for (const auto& [column, combination] : null_) coefficients[column] = 0;
    return coefficients;
  }

  Rank finish() {
    rank_.basis = std::move(request_.basis);
    rank_.loadings.resize(columns_);
    for (const auto& [column, combination] : null_) {
      rank_.null.push_back(scaled_to_rows(combination, rank_.magnitudes));
      for (const auto& [j, value] : clear_entries(rank_.null.back())) {
        rank_.loadings[j].push_back({rank_.null.size() - 1, value});
      }
    }
    return std::move(rank_);
  }

  RowSource& rows_;
  std::size_t columns_;
  const Control& control_;
  PassRequest request_;
  PassSums sums_;
  std::optional<BlockGram> plain_gram_;  // once the basis has changed
  Cholesky cholesky_;
  Rank rank_;
  Vector lengths_;
  Vector resolution_;  // how far a remainder of length 1 can move each coefficient
  std::map<std::size_t, SparseVector, std::greater<>> null_;
};

}  // namespace

Rank find_rank(RowSource& rows, const SetAside& set_aside, std::vector<char> omitted,
               Vector& coefficients, const Control& control) {
  return RankFinder(rows, set_aside, std::move(omitted), control).run(coefficients);
}

void replace_weak(std::span<const WeakColumn> weak, std::size_t columns, Basis& basis) {
  const Basis old = basis;
  for (const WeakColumn& column : weak) {
    std::erase_if(
        basis, [&](const Replacement& replacement) { return replacement.column == column.column; });
    basis.push_back({column.column, to_design(old, column.remainder, columns)});
  }
}

void adjust_for(std::span<const WeakColumn> weak, Vector& coefficients) {
  for (const WeakColumn& column : weak) {
    const double own = coefficients[column.column];
    add_scaled(-own, column.remainder, coefficients);
    coefficients[column.column] = own;
  }
}

SparseVector scaled_to_rows(SparseVector direction, std::span<const double> magnitudes) {
  double size = 0;
  for (const auto& [j, value] : direction) size += std::abs(value) * magnitudes[j];
  for (Entry& entry : direction) entry.value /= size > 0 ? size : 1;
  return direction;
}

RootForm to_design(const Basis& basis, RootForm covariance) {
  Matrix& root = covariance.root;
  std::vector<Vector> rows;
  for (const Replacement& replacement : basis) {
    double* row = root[replacement.column];
    rows.emplace_back(row, row + root.columns());
    std::fill_n(row, root.columns(), 0.0);
    // A column of the diagonal run is only ever rescaled.
    covariance.diagonal[replacement.column] *= replacement.combination[0].value;
  }
  for (std::size_t k = 0; k < basis.size(); ++k) {
    for (const auto& [j, value] : basis[k].combination) add_scaled(value, rows[k], root[j]);
  }
  return covariance;
}

}  // namespace expfam
