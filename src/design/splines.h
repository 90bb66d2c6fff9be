#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace expfam {

/// The B-splines of one degree on some knots (de Boor 1978, "A Practical Guide to Splines").
class BSplines {
 public:
  /// `knots` rise, and include the two boundary knots once each.
  BSplines(std::span<const double> knots, std::size_t degree);

  [[nodiscard]] std::size_t size() const { return knots_.size() - degree_ - 1; }

  /// Fills `out` with a derivative of every spline at `x`. Beyond the boundary, the end pieces
  /// continue as polynomials.
  void evaluate(double x, std::size_t derivative, std::span<double> out) const;

 private:
  std::vector<double> knots_;
  std::size_t degree_;
};

/// The cubic splines that are linear beyond the boundary, in the basis that R's ns() chooses.
class NaturalSplines {
 public:
  NaturalSplines(std::span<const double> knots, bool intercept);

  [[nodiscard]] std::size_t size() const { return cubic_.size() - skipped_ - 2; }

  /// The values at `x`, which lie within `scratch`.
  std::span<const double> evaluate(double x, std::vector<double>& scratch) const;

 private:
  BSplines cubic_;
  double lower_;
  double upper_;
  std::size_t skipped_;
  /// Two Householder vectors, which turn the second derivatives at the ends into the first two
  /// coordinates.
  std::vector<std::vector<double>> reflections_;
};

}  // namespace expfam
