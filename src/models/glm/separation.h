#pragma once

// Decides whether rows that were set aside are truly separated, and what then becomes of each
// coefficient. The other rows are known to have a maximum, so only the directions that move none of
// them are in question, and those are usually few.

#include <optional>
#include <vector>

#include "models/glm/rank.h"
#include "models/glm/recession.h"

namespace expfam {

struct SeparationFinding {
  Separation separation;
  std::size_t rows = 0;
  /// Whether every row set aside is separated. If not, `push` picks out those that are.
  bool all_separated = false;
  SetAside::Push push;
};

/// `rank` is that of the rows not set aside. Empty if no row is separated.
std::optional<SeparationFinding> find_separation(RowSource& rows, const SetAside& set_aside,
                                                 const Rank& rank, const Control& control);

/// For each coefficient: 0 if it is finite, an infinity, or NaN if its sign is open.
std::vector<double> coefficient_limits(RowSource& rows, const SetAside& set_aside, const Rank& rank,
                                       const Separation& separation, const Control& control);

}  // namespace expfam
