#pragma once

// Integrals over an interval and sums over a run of integers, by one rule. The integrand is given
// by its logarithm, so neither it nor the result need fit in a double.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

namespace expfam {

/// A place where the integrand may change quickly, and the width of that change.
struct Landmark {
  double at;
  double scale;
};

struct Line {
  double lower;
  double upper;
  bool integers = false;
  /// Whether the terms of a sum follow a curve, so that not all need be added.
  bool smooth = true;
  std::vector<Landmark> landmarks = {};
  /// Whether the integrand may rise again, however far out, after it has become negligible.
  bool wild = false;
  /// For each end that is an ordinary point of the integrand, the width of the first panel there.
  std::array<double, 2> cut_scales = {};
};

/// Sets the integrand at each x to factor * exp(log_size). The factors are 1 beforehand, and should
/// stay of moderate size. A NaN means that the value is out of reach.
using Integrand = std::function<void(std::span<const double> x, double* log_size, double* factor)>;

/// factor * exp(log_scale), where a divergent integral has an infinite factor.
struct Integral {
  double log_scale;
  double factor;
  /// A bound on the factor's error, and the factor for the integrand's absolute value.
  double error;
  double size;

  [[nodiscard]] double value() const {
    return std::copysign(std::exp(log_scale + std::log(std::abs(factor))), factor) + 0.0;
  }
  [[nodiscard]] double log() const { return log_scale + std::log(factor); }
  /// For when only the logarithm is wanted: a large one can bear a larger error.
  [[nodiscard]] Integral for_log() const {
    return {0, factor, error / std::clamp(std::abs(log()), 1.0, 1e300), size};
  }
};

Integral integrate(const Line& line, const Integrand& integrand);

/// The line cut into panels that double in width away from each landmark and each finite end. They
/// go as far as doubles do if the line is `wild`, else for 64 doublings.
std::vector<double> panel_edges(const Line& line);

}  // namespace expfam
