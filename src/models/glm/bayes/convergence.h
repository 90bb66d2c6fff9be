#pragma once

// Rank-normalised R-hat and effective sizes: Vehtari, Gelman, Simpson, Carpenter and Bürkner
// (2021).

#include <span>
#include <vector>

#include "expfam/control.h"

namespace expfam {

struct Mixing {
  double rhat;
  double ess_bulk;
  double ess_tail;
};

/// For each of `size` parameters, from the draws of one chain after another. Each chain has an even
/// number of them.
std::vector<Mixing> judge_chains(std::span<const double> draws, std::size_t chains,
                                 std::size_t size, const Control& control);

}  // namespace expfam
