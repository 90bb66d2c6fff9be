#pragma once

// The one log-posterior that all Bayesian methods use, with all its constants. A point holds the
// coefficients and then any extra parameter, the positive ones as their logarithms.

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "models/glm/bayes/prior.h"
#include "models/glm/training.h"
#include "solve/nuts.h"

namespace expfam {

struct BayesProblem {
  const DesignMatrix& design;
  const Training& training;
  /// With its shape held, unless that is the extra parameter.
  Regression regression;
  Extra extra;
  std::vector<Prior> priors;

  [[nodiscard]] std::size_t size() const { return priors.size(); }
  [[nodiscard]] std::size_t coefficients() const { return size() - (extra.name.empty() ? 0 : 1); }
  [[nodiscard]] bool has_free_shape() const { return !extra.name.empty() && extra.power == 0; }
  /// Turns logarithms back into the parameters, for one point or several.
  void to_parameters(std::span<double> points) const;
  /// For a point of parameters.
  [[nodiscard]] double shape_at(const double* parameters) const {
    return has_free_shape() ? parameters[size() - 1] : regression.shape;
  }
  [[nodiscard]] double precision_at(const double* parameters) const {
    return extra.power != 0 ? std::pow(parameters[size() - 1], extra.power) : 1;
  }
};

/// The log-likelihood if every mean were its response, by the logarithm of the extra parameter. It
/// needs no predictor, and is interpolated in panels as they are reached.
class Saturated {
 public:
  Saturated(const BayesProblem& problem, RowSource& rows) : problem_(problem), rows_(rows) {}

  Bend at(double place);

 private:
  static constexpr std::size_t kOrder = 12;
  double exactly(double place);

  const BayesProblem& problem_;
  RowSource& rows_;
  std::optional<double> constant_;
  std::optional<TweedieSizes> sizes_;
  std::map<int, std::array<double, kOrder>> panels_;
};

class LogPosterior final : public LogDensity {
 public:
  LogPosterior(const BayesProblem& problem, Control control);

  void evaluate(std::span<const double> points, std::span<double> values,
                std::span<double> gradients) override;

  /// L, where the inverse of L L' is minus the second derivative at a mode, or with `exact` false a
  /// positive definite stand-in for it anywhere. Empty if there is none.
  std::optional<Matrix> spread_at(std::span<const double> point, bool exact);

  [[nodiscard]] const BayesProblem& problem() const { return problem_; }
  [[nodiscard]] RowSource& rows() { return *rows_; }
  [[nodiscard]] Control& control() { return control_; }
  [[nodiscard]] double saturated() { return saturated_.at(0).value; }

  /// See `Prior::at`.
  double softness = 0;
  /// With 0, the density is that of the parameters themselves, not of their logarithms.
  double jacobian = 1;

 private:
  /// Adds the priors' part, and turns the gradient into that by the point.
  double add_priors(std::span<const double> point, std::span<const double> parameters,
                    double* gradient) const;
  /// Of the coefficients, with the extra parameter held. Leaves the pass's sums in `sums_`.
  std::optional<RootForm> covariance_at(std::span<const double> parameters, bool exact);

  const BayesProblem& problem_;
  Control control_;
  std::unique_ptr<RowSource> rows_;
  Saturated saturated_;
  PassRequest request_;
  PassSums sums_;
  Vector parameters_;
  Vector unused_;
  /// For the curvature only.
  Basis basis_;
};

}  // namespace expfam
