#pragma once

#include <optional>

#include "models/maxent/balance.h"

namespace expfam {

/// Rows with huge entries hem in Newton's steps, even if their weights end as nothing. This gives
/// the solution from the other rows and a few of those, if it leaves the rest no weight that
/// counts. The constraints must be the constant and then numbers, with no bounds.
std::optional<Balance> balance_near_rows(const Problem& problem, const Control& control);

}  // namespace expfam
