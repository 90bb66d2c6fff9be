#pragma once

// Coordinate descent on a quadratic with the elastic net's penalty.

#include <cstddef>
#include <span>
#include <vector>

#include "linalg/matrix.h"

namespace expfam {

/// absolute * |x| + square * x^2 / 2, for each coordinate that is not `free`.
struct NetPenalty {
  double absolute;
  double square;
  std::span<const char> free;

  /// From one point to another, without cancelling.
  [[nodiscard]] double rise(std::span<const double> from, const double* to) const;
};

/// Positive semidefinite. Without `full`, it is diagonal.
struct Curvature {
  std::vector<double> diagonal;
  Matrix full;
};

/// A curvature, with BFGS's corrections as two columns each.
class QuadraticModel {
 public:
  static constexpr std::size_t kMostColumns = 32;

  /// `forget` must follow any change.
  Curvature base;

  void forget();
  [[nodiscard]] std::size_t secants() const { return columns_ / 2; }
  [[nodiscard]] bool out_of_room() const { return columns_ == kMostColumns; }
  /// The gradient changed by `change` along `step`, where the model expected `expected`.
  void correct(std::span<const double> step, std::span<const double> change,
               std::span<const double> expected);

  struct Effort {
    /// Cycles, up to which it is worth going for full accuracy.
    double budget;
    /// A fall that is of no interest.
    double negligible;
  };
  /// Sets `next` near the minimum of the model about `point`, and `change` to the model's change of
  /// gradient on the way there.
  void minimise(std::span<const double> point, std::span<const double> gradient,
                const NetPenalty& penalty, Effort effort, std::vector<double>& next,
                std::vector<double>& change) const;

  struct Search;

 private:
  /// The model is base + corrections diag(1, -1, 1, -1, ...) corrections'.
  Matrix corrections_;
  std::size_t columns_ = 0;
  std::vector<double> diagonal_;
};

}  // namespace expfam
