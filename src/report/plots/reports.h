#pragma once

// Reports from descriptions, which the command and Python already have. See expfam/report.h.

#include "base/json.h"
#include "design/points.h"
#include "expfam/report.h"

namespace expfam {

/// Of a stream or a cluster, plots see only about this many rows.
inline constexpr std::size_t kSampledRows = 200'000;

/// As `point_frame`, but of such a sample where the data comes in parts.
PointFrame points_to_plot(const Data& data, std::vector<std::string> columns,
                          const FrameOptions& options, const Control& control);

/// `data` may be null.
Report fit_report(const Json& description, const Fit& fit, const Data* data,
                  const ScoreOptions& rows);
/// `points` may be null.
Report estimates_report(const Json& description, std::span<const Distribution> fits,
                        const PointFrame* points);
Report mixture_report(const Mixture& mixture, const PointFrame* points);
Report simulation_report(const Json& description);
Report update_report(const Json& description, const Knowledge& knowledge);
Report calibration_report(const Json& description, const Vector& weights);

/// For `fit_report`: the plots that need no rows.
void plot_coefficients(const Json& description, const Fit& fit, Report& report);

}  // namespace expfam
