#pragma once

// The columns of a regression besides its design, and sums that need only those.

#include <cstddef>

#include "base/parallel.h"
#include "design/strata.h"
#include "expfam/numbers.h"
#include "models/glm/rows.h"

namespace expfam {

/// All but the response may be empty.
struct Observations {
  Numbers response;
  Numbers trials;
  Numbers weights;
  Numbers frequency;
  Numbers offset;
  /// Codes, all of which occur, and their number.
  Numbers cluster = {};
  std::size_t clusters = 0;
  Strata strata = {};
  /// Codes, for cross-validation.
  Numbers folds = {};
};

/// Prior weights times frequencies times trials, for at most a block of rows.
const double* total_weights(const Observations& rows, std::size_t first, std::size_t count,
                            RowBlock& scratch);

ResponseSums sum_response(const Observations& rows, const Regression& regression,
                          const Control& control);

/// What each of at most a block of rows adds to `DensitySums::saturated`.
void saturate(const Observations& rows, const DevianceForm& family, double precision,
              std::size_t first, std::span<double> out);

DensitySums sum_density(const Observations& rows, const DevianceForm& family,
                        const DensityRequest& request, const Control& control);

}  // namespace expfam
