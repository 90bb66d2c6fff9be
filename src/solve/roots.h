#pragma once

#include <functional>

namespace expfam {

/// The double halfway between two others in their order, so that any bracket, even an infinite one,
/// closes in 64 steps. It is one of the two only if they are neighbours.
double halfway(double low, double high);

/// The root of an increasing function in [low, high], or the nearer end if it has none there.
double find_root(const std::function<double(double)>& function, double low, double high);

}  // namespace expfam
