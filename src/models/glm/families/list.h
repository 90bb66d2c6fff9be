#pragma once

// The families that only regression has, or that it takes in another form than their distribution.

#include "models/glm/regression.h"

namespace expfam {

RegressionFamily negbinomial_family();
/// From a power of 2 on, it has no zeros.
RegressionFamily tweedie_family(bool has_zeros);
RegressionFamily multinomial_family();
RegressionFamily beta_family();

}  // namespace expfam
