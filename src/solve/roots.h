#pragma once

#include <functional>
#include <utility>

namespace expfam {

/// The double halfway between two others in their order, so that any bracket, even an infinite one,
/// closes in 64 steps. It is one of the two only if they are neighbours.
double halfway(double low, double high);

/// The root of an increasing function in [low, high], or the nearer end if it has none there.
double find_root(const std::function<double(double)>& function, double low, double high);

/// A function's derivative, and minus its second derivative or a stand-in for that.
struct Slope {
  double rise;
  double curvature;
};

/// Climbs from `start` to a maximum between the ends, by Newton's method inside a bracket. The
/// steps suit the logarithm of a precision. The last call of `slope` is at the point that it
/// returns, which is an end if the function still rises there. NaN if the slope is.
double find_summit(const std::function<Slope(double)>& slope, double start,
                   std::pair<double, double> ends, double tolerance, double longest_step = 4);

}  // namespace expfam
