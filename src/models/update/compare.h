#pragma once

// Groups side by side, by quadrature.

#include "models/update/conjugacy.h"

namespace expfam {

/// Sets each group's `prob_best`, `expected_loss` and, if there is a control, its `lift`.
/// `unknowns` has a member of one family for each group.
void compare_groups(const std::vector<Distribution>& unknowns, const MeanMap& map,
                    const ComparisonOptions& options, std::optional<std::size_t> control_group,
                    std::vector<GroupPosterior>& groups);

}  // namespace expfam
