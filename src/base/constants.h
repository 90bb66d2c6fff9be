#pragma once

#include <limits>
#include <numbers>

namespace expfam {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kSmallest = std::numeric_limits<double>::min();
inline constexpr double kLargest = std::numeric_limits<double>::max();
inline constexpr double kPi = std::numbers::pi;
inline constexpr double kLogTwo = std::numbers::ln2;
inline constexpr double kLogTwoPi = 1.8378770664093456;
inline constexpr double kEuler = std::numbers::egamma;

}  // namespace expfam
