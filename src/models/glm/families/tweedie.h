#pragma once

// Tweedie's log-density where the mean is the response. Between the powers 1 and 2 it is a series
// (Dunn and Smyth 2005), and depends on a row only through its size, precision * y^(2 - power).

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

namespace expfam {

/// The logarithms of the positive rows' sizes, in a form from which the sum of any smooth function
/// of them follows: Chebyshev moments in narrow bins. So the series is summed at a few hundred
/// points, and the dispersion is found without another pass.
struct TweedieSizes {
  static constexpr std::size_t kOrder = 8;

  /// By bin.
  std::map<std::int64_t, std::array<double, kOrder>> moments;
  double log_responses = 0;

  /// Each row counts `multiplicity` times.
  void add(double power, const double* y, const double* precision, const double* multiplicity,
           std::size_t count);
  void add(const TweedieSizes& other);

  /// The log-likelihood if every mean were its response, and its first two derivatives by the
  /// logarithm of 1 / dispersion.
  [[nodiscard]] std::array<double, 3> saturated(double power, double log_precision) const;
  /// At the best dispersion, for a power above 1 and at most 2.
  [[nodiscard]] double log_likelihood(double power, double deviance) const;
};

}  // namespace expfam
