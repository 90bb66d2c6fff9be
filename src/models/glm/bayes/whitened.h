#pragma once

// The log-posterior in the coordinates where a normal approximation of it is standard.

#include <array>
#include <functional>
#include <memory>

#include "models/glm/bayes/log_posterior.h"

namespace expfam {

/// A normal distribution, as centre + root * z.
struct Gaussian {
  Vector centre;
  Matrix root;
  double log_determinant = 0;

  /// For several z.
  void place(std::span<const double> z, Vector& points) const;
  /// The other way, for one point, while the root is still upper triangular.
  [[nodiscard]] Vector whiten(Vector point) const;
  /// To the distribution of z with that mean and covariance, given by its lower root.
  void transform(std::span<const double> mean, std::span<const double> lower);
};

/// The density of z.
class Whitened final : public LogDensity {
 public:
  Whitened(LogPosterior& posterior, const Gaussian& gaussian)
      : posterior_(posterior), gaussian_(gaussian) {}

  void evaluate(std::span<const double> z, std::span<double> values,
                std::span<double> gradients) override;

 private:
  LogPosterior& posterior_;
  const Gaussian& gaussian_;
  Vector points_;
  Vector gradients_;
};

/// Copies of a log-posterior that work side by side, each with its share of the threads.
class Team {
 public:
  static constexpr std::size_t kSize = 2;

  Team(const BayesProblem& problem, const Control& control);

  /// `work(index, density, control)` for each.
  void run(const Gaussian& gaussian,
           const std::function<void(std::size_t, LogDensity&, const Control&)>& work);
  /// As `Whitened::evaluate`, for any number of points.
  void evaluate(const Gaussian& gaussian, std::span<const double> z, std::span<double> values,
                std::span<double> gradients);

 private:
  const Control& control_;
  std::array<std::unique_ptr<LogPosterior>, kSize> members_;
};

}  // namespace expfam
