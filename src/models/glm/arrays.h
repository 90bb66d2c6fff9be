#pragma once

// Matrices of predictors as designs.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "design/frame.h"
#include "expfam/glm.h"

namespace expfam {

struct Predictors::Storage {
  std::size_t rows = 0;
  std::size_t width = 0;
  /// One of these two holds the numbers.
  std::optional<ArrayBlock> block;
  std::vector<Numbers> columns;
};

/// A vector that goes with the predictors. It may be empty.
struct NamedVector {
  const char* name;
  Numbers* values;
};

void check_length(const Predictors& x, const NamedVector& vector);

/// The predictors as they are, without a look at their values.
Frame array_frame(const Predictors& x, bool intercept);

/// Drops the flagged rows, if there are any, from `frame` and `vectors`.
void drop_rows(std::span<const char> flags, Frame& frame, std::span<const NamedVector> vectors);

/// Drops from `frame` and `vectors` the rows that hold a NaN, and refuses an infinity.
MissingCounts drop_missing(Frame& frame, std::span<const NamedVector> vectors);

}  // namespace expfam
