#pragma once

// From some columns of a table to points, for models that have no formula.

#include <string>
#include <vector>

#include "base/buffer.h"
#include "design/frame.h"
#include "expfam/family.h"

namespace expfam {

struct PointFrame {
  [[nodiscard]] Sample sample() const {
    return {values.data(), rows.size(), values.size() / rows.size(),
            frequency.empty() ? nullptr : frequency.data()};
  }

  KeptRows rows;
  /// Row by row. A text column is coded 0, 1, ... in the order of `levels`.
  Buffer<double> values;
  Buffer<double> frequency;
  std::vector<std::string> levels;
  /// For missing values.
  std::size_t dropped = 0;
  std::vector<Warning> warnings;
};

/// There is at least one row, and every number is finite. Only a lone column may be text.
PointFrame point_frame(const Data& data, const std::vector<std::string>& columns,
                       const FrameOptions& options, const Control& control);

}  // namespace expfam
