#pragma once

// The Dirichlet's estimate, which is the beta's too. The carriers are the shares, with `Gap::kLog`.

#include "expfam/family.h"

namespace expfam {

/// From the mean logarithm of each share.
Summary centre_shares(const Vector& mean_logs);

/// NaN if the likelihood has no maximum.
Vector match_shares(const Summary& shares);

}  // namespace expfam
