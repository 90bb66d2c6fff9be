#pragma once

#include <optional>
#include <vector>

#include "models/glm/rows.h"
#include "solve/newton.h"

namespace expfam {

/// Under separation each step moves the separated rows by 0.07 (cloglog) to 1 (logit) or more.
inline constexpr double kStillMoving = 0.02;

/// Half the deviance, as a function of the coefficients of `request.basis`.
class GlmObjective final : public Objective {
 public:
  GlmObjective(RowSource& rows, const Regression& regression, const ResponseSums& response,
               const Control& control);

  double evaluate(std::span<const double> point, bool with_curvature,
                  std::span<double> gradient) override;
  bool factorise() override;
  void solve(std::span<double> v) const override;
  Verdict judge(std::span<const double> step, double decrement) override;

  /// Starts from the curvature that `sample` found on fewer rows, and from its basis.
  void borrow_curvature(GlmObjective& sample);

  /// The inverse of the last curvature.
  RootForm covariance();
  /// A column whose gradient vanished only because its means are too small to change a residual.
  [[nodiscard]] std::optional<std::size_t> lost_in_rounding(const RootForm& covariance) const;

  [[nodiscard]] const PassSums& sums() const { return sums_; }
  [[nodiscard]] const Cholesky& cholesky() const { return cholesky_; }
  /// The deviance of a typical row at the start, or its weight if that is less.
  [[nodiscard]] double row_deviance() const { return row_deviance_; }
  /// The size of a change in the linear predictor that matters, away from any edge.
  [[nodiscard]] double predictor_scale() const;

  PassRequest request;
  std::vector<char> omitted;
  /// For a start only: stop within the sampling error, and pull thin columns a little towards 0, so
  /// that levels which a subsample lacks or separates do no harm.
  bool rough = false;
  /// A fit is drifting if it still moves when a step promises less than this many rows' deviance.
  double suspicion = 0;

 private:
  void damp(std::span<const double> gradient);
  [[nodiscard]] double dispersion() const;
  /// A step's length in standard errors, over the tolerance for it.
  double in_standard_errors(double decrement, double relative_drift);
  /// Evaluates and factorises the last curvature again, in double precision.
  void refine();

  RowSource& rows_;
  const Regression& regression_;
  const ResponseSums& response_;
  const Control& control_;
  bool cautious_;
  PassSums sums_;
  Cholesky cholesky_;
  /// The rows' total information, where the curvature was last factorised.
  double factorised_information_ = 0;
  double row_deviance_ = 0;
  std::vector<double> ridge_;
  double inverse_error_ = 0;
  bool was_near_floor_ = false;
  bool damped_ = false;
};

}  // namespace expfam
