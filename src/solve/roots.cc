#include "solve/roots.h"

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

}  // namespace expfam
