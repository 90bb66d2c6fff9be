#pragma once

// What the latent models all ask of their rows.

#include "base/parallel.h"
#include "design/points.h"
#include "expfam/latent.h"
#include "models/estimate/own_rows.h"

namespace expfam {

inline FrameOptions frame_options(const LatentOptions& options) {
  return {.where = options.where, .frequency = options.frequency};
}

/// The columns, the rows and the warnings. `NoAnswerError` names a column that is constant.
LatentSummary begin_summary(const PointFrame& frame);

/// Each distinct row with its frequency; nothing if that would save little. It always succeeds for
/// up to `kAlwaysDistinct` of them.
std::optional<OwnRows> distinct_rows(const Sample& rows);
inline constexpr std::size_t kAlwaysDistinct = 1024;

/// The columns' means.
Vector means_of(const PointFrame& frame, const Control& control);

/// The means of (x[i] - centre[i]) (x[j] - centre[j]), row by row.
Vector products_about(const PointFrame& frame, const Vector& centre, const Control& control);

}  // namespace expfam
