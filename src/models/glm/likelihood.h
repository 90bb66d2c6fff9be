#pragma once

// What a regression pass asks of the model for each tile of rows.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/constants.h"
#include "design/layout.h"
#include "models/glm/regression.h"

namespace expfam {

using TileArray = std::array<double, kMostTileRows>;

enum class Information : std::uint8_t {
  kNone,
  kExpected,
  /// Minus the second derivative, or 0 for a row where that is negative.
  kObserved,
  /// Minus the second derivative.
  kHessian,
  /// The same for every row that counts, which gives the design's own Gram matrix.
  kUnit,
};

/// How much is needed of the rows. All that is not may be left unset.
enum class Detail : std::uint8_t {
  kAll,
  kDeviance,  ///< that, and the scores
  kScores,
};

/// A wall against invalid means: for each row, its weight times strength * (reach / gap)^3.
///
/// The usual logarithm is too soft for many rows. Only the few outermost rows meet the wall, and
/// against the pull of all the others they would be pressed so near to it that steps only crawl.
struct Barrier {
  double reach = 0;
  double strength = 0;

  explicit operator bool() const { return reach > 0; }
};

/// Sums over rows. Rows of weight 0 add nothing, whatever their linear predictor.
struct RowTotals {
  /// Infinite or NaN if any mean is not valid.
  double deviance = 0;
  double pearson = 0;
  /// What the barrier adds to half the deviance.
  double barrier = 0;
  /// The rows' information about their linear predictors, and the same times their squares.
  double information = 0;
  double weighted_squares = 0;
  /// The least distance from a linear predictor to a value that is not valid.
  double clearance = kInfinity;
  /// With `ByShape`: the score and the information of the shape's logarithm.
  double shape_score = 0;
  double shape_information = 0;
  /// With `Residuals`: the part of `pearson` that is linear in the residuals (Farrington 1996).
  double skew = 0;

  void add(const RowTotals& other);
};

/// Each row's score for the shape's logarithm, and its information with the linear predictor.
struct ByShape {
  TileArray score;
  TileArray cross;
};

struct Residuals {
  /// In: the part of a row's weight that repeats it.
  const double* frequency;
  /// For classes, the probability of the row's own.
  TileArray mean;
  /// The squares of the two residuals, times the frequency.
  TileArray pearson;
  TileArray deviance;
};

/// A row depends on K linear predictors and on a shape, which all rows share.
struct LikelihoodTile {
  std::size_t count = 0;
  const double* response = nullptr;
  const double* weights = nullptr;
  std::span<const double* const> predictors;
  double shape = 0;
  Information information = Information::kNone;
  Detail detail = Detail::kAll;
  Barrier barrier;
  /// Asks for the deviance's quadratic approximation about means equal to the responses.
  bool about_response = false;
  /// If not empty, for each of K + 1 classes: 1 in the rows where it is ruled out, else 0.
  std::span<const double* const> barred;

  /// Out: minus half the deviance's derivative by each linear predictor.
  std::span<double* const> scores;
  /// Out: the information for each pair of them: (0, 0), (1, 0), (1, 1), (2, 0), ... It may be left
  /// unset for `Information::kNone`.
  std::span<double* const> curvatures;
  /// Out, if not null.
  ByShape* by_shape = nullptr;
  Residuals* residuals = nullptr;
  /// What each row adds to the deviance.
  double* deviances = nullptr;
};

constexpr std::size_t pairs_of(std::size_t count) { return count * (count + 1) / 2; }
constexpr std::size_t pair_index(std::size_t k, std::size_t l) {
  return pairs_of(std::max(k, l)) + std::min(k, l);
}

/// What a link gives for a tile.
struct alignas(64) Linked {
  Linked(const Link& link, const double* eta, std::size_t count) {
    link.invert({eta, count}, {mean.data(), complement.data(), slope.data(), shortfall.data()});
  }

  TileArray mean;
  TileArray complement;
  TileArray slope;
  TileArray shortfall;
};

class Likelihood {
 public:
  explicit Likelihood(const Regression& regression) : regression_(regression) {}
  virtual ~Likelihood() = default;

  [[nodiscard]] const Regression& regression() const { return regression_; }
  [[nodiscard]] std::size_t predictors() const { return regression_.predictors; }
  /// At most `kMostTileRows` rows. Many threads call it at once.
  virtual void evaluate(const LikelihoodTile& tile, RowTotals& totals) const = 0;

 private:
  const Regression& regression_;
};

/// One linear predictor, for any deviance form and link.
class GlmLikelihood : public Likelihood {
 public:
  using Likelihood::Likelihood;
  void evaluate(const LikelihoodTile& tile, RowTotals& totals) const override;
};

/// `regression` must outlive it.
template <class Kind>
std::unique_ptr<Likelihood> make_likelihood(const Regression& regression) {
  return std::make_unique<Kind>(regression);
}

}  // namespace expfam
