#pragma once

// What a regression pass asks of the model for each tile of rows.

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/constants.h"
#include "models/glm/regression.h"

namespace expfam {

enum class Information : std::uint8_t {
  kNone,
  kExpected,
  /// Minus the second derivative, or 0 for a row where that is negative.
  kObserved,
  /// 1 for every row that counts, which gives the design's own Gram matrix.
  kUnit,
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

  void add(const RowTotals& other);
};

/// A row depends on K linear predictors and on A ancillary parameters, which all rows share.
struct LikelihoodTile {
  std::size_t count = 0;
  const double* response = nullptr;
  const double* weights = nullptr;
  std::span<const double* const> predictors;
  std::span<const double> ancillary;
  Information information = Information::kNone;
  Barrier barrier;
  /// Asks for the deviance's quadratic approximation about means equal to the responses.
  bool about_response = false;

  /// Out: minus half the deviance's derivative by each of those K + A.
  std::span<double* const> scores;
  /// Out: the information for each pair of them: (0, 0), (1, 0), (1, 1), (2, 0), ...
  std::span<double* const> curvatures;
};

class Likelihood {
 public:
  virtual ~Likelihood() = default;

  [[nodiscard]] virtual std::size_t predictors() const = 0;
  [[nodiscard]] virtual std::size_t ancillaries() const = 0;
  /// At most `kMostTileRows` rows. Many threads call it at once.
  virtual void evaluate(const LikelihoodTile& tile, RowTotals& totals) const = 0;
};

/// One linear predictor, for any family and link.
class GlmLikelihood final : public Likelihood {
 public:
  explicit GlmLikelihood(const Regression& regression) : regression_(regression) {}

  [[nodiscard]] std::size_t predictors() const override { return 1; }
  [[nodiscard]] std::size_t ancillaries() const override { return 0; }
  void evaluate(const LikelihoodTile& tile, RowTotals& totals) const override;

 private:
  const Regression& regression_;
};

}  // namespace expfam
