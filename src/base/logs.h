#pragma once

#include <algorithm>
#include <cmath>

#include "base/constants.h"

namespace expfam {

/// log(exp(a) + exp(b)).
inline double log_sum(double a, double b) {
  return a == -kInfinity || std::isnan(b) ? b
                                          : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace expfam
