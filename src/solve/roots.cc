#include "solve/roots.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include <boost/math/tools/toms748_solve.hpp>

#include "base/constants.h"

namespace expfam {

double halfway(double low, double high) {
  const auto rank = [](double x) {
    const auto size = std::bit_cast<std::int64_t>(std::abs(x));
    return x < 0 ? -size : size;
  };
  const std::int64_t middle = std::midpoint(rank(low), rank(high));
  return std::copysign(std::bit_cast<double>(std::abs(middle)), double(middle));
}

double find_root(const std::function<double(double)>& function, double low, double high) {
  const double at_low = function(low);
  if (at_low >= 0) return low;
  const double at_high = function(high);
  if (at_high <= 0) return high;
  if (!(low < high && at_low < 0 && at_high > 0)) return kNaN;
  std::uintmax_t steps = 200;
  const auto [left, right] = boost::math::tools::toms748_solve(
      function, low, high, at_low, at_high, boost::math::tools::eps_tolerance<double>(), steps);
  return std::midpoint(left, right);
}

double find_summit(const std::function<Slope(double)>& slope, double start,
                   std::pair<double, double> ends, double tolerance, double longest_step) {
  const auto [low, high] = ends;
  double below = -kInfinity;
  double above = kInfinity;
  double last_step = kInfinity;
  for (double x = start;;) {
    const auto [rise, curvature] = slope(x);
    if (std::isnan(rise)) return kNaN;
    (rise < 0 ? above : below) = x;
    if (x == (rise < 0 ? low : high) || above - below <= tolerance) return x;
    // Exact for a x - b exp(x).
    double step = (rise < 0 ? -1 : 1) * std::min(longest_step, 1.0);
    if (curvature > 0)
      step = std::clamp(-std::log1p(-std::min(rise / curvature, 1.0)), -longest_step, longest_step);
    if (std::abs(step) <= tolerance) return x;
    const bool slow = std::abs(step) > 0.6 * std::abs(last_step);
    if (std::isfinite(above - below)) {
      if (slow || x + step <= below || x + step >= above) step = std::midpoint(below, above) - x;
    } else if (slow && std::abs(step) < 1.5 * std::abs(last_step)) {
      step = std::clamp(1.5 * last_step, -longest_step, longest_step);
    }
    x = std::clamp(x + step, low, high);
    last_step = step;
  }
}

}  // namespace expfam
