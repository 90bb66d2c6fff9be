#pragma once

// The mean loss of a regression, in the coordinates that the elastic net penalises.

#include <span>
#include <vector>

#include "models/glm/rows.h"
#include "solve/proximal.h"

namespace expfam {

/// Coordinates are the coefficients of centred and scaled columns. With classes, each has its own,
/// the first too, so that the penalty treats all alike.
struct Scaling {
  /// Only with an intercept are columns centred.
  Scaling(const Spread& spread, bool has_intercept, const Regression& regression);

  [[nodiscard]] std::size_t columns() const { return centres.size(); }
  [[nodiscard]] std::size_t size() const { return blocks * columns(); }
  [[nodiscard]] Scaling with_columns(std::span<const std::size_t> kept) const;
  /// Flags the intercepts.
  [[nodiscard]] std::vector<char> unpenalised() const;

  /// Appends the point's coefficients.
  void to_coefficients(std::span<const double> point, std::vector<double>& coefficients) const;
  /// Derivatives by the coefficients as those by the coordinates, times `factor`. They may not
  /// overlap.
  void to_coordinates(const double* derivatives, double factor, double* out) const;

  bool intercept;
  std::size_t predictors;
  std::size_t blocks;
  double weight;
  std::vector<double> centres;
  /// 0 for a constant column, which has no part in the fit.
  std::vector<double> inverse_scales;
};

/// Half the deviance over the total weight.
class StandardisedLoss final : public Smooth {
 public:
  StandardisedLoss(RowSource& rows, Scaling scaling, double shape);

  double evaluate(std::span<const double> point, std::span<double> gradient) override;
  void curve(std::span<const double> point, Curvature& curvature) override;
  [[nodiscard]] double scale() const override;
  [[nodiscard]] double resolution() const override {
    return 4 * kEpsilon * kEpsilon * sums_.totals.weighted_squares / scaling_.weight;
  }

 private:
  void curve_fully(std::span<const double> point, Curvature& curvature);
  void curve_diagonally(std::span<const double> point, Curvature& curvature);

  RowSource& rows_;
  Scaling scaling_;
  /// On gradients.
  double spent_ = 0;
  PassRequest request_;
  PassSums sums_;
};

}  // namespace expfam
