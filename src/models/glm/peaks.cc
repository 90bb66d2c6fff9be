#include "models/glm/peaks.h"

#include <cmath>

#include "expfam/error.h"
#include "linalg/products.h"

namespace expfam {
namespace {

constexpr std::size_t kMostPushed = 12;
constexpr std::size_t kMostLevels = 4;
/// A start moves the typical row's linear predictor by this much, or by this many times its size.
constexpr double kReach = 3;
/// In cycles for X'WX: about 1000 columns.
constexpr double kMostCost = 2e9;

/// The columns of numbers; or without any, a few levels, each of which alone has only one peak.
std::vector<std::size_t> pushed_columns(const SourceShape& shape, const RootForm& covariance) {
  std::array<std::vector<std::size_t>, 2> kinds;
  for (std::size_t j = shape.intercept ? 1 : 0; j < shape.columns; ++j) {
    const bool thin = shape.thin[j] != 0;
    std::vector<std::size_t>& kind = kinds[thin ? 1 : 0];
    if (kind.size() < (thin ? kMostLevels : kMostPushed) && covariance.deviation(j) > 0)
      kind.push_back(j);
  }
  return kinds[kinds[0].empty() ? 1 : 0];
}

/// `way` on from the peak, or less if the means are not valid there. Empty if they soon are not.
Vector valid_start(RowSource& rows, const Maximum& peak, double length, const Vector& way) {
  PassRequest request = peak.request();
  PassSums sums;
  for (double share = 1; share > 0.05; share /= 2) {
    request.parameters = peak.coefficients;
    add_scaled(share * length, way, request.parameters.data());
    rows.sum(request, sums);
    if (std::isfinite(sums.totals.deviance)) return request.parameters;
  }
  return {};
}

}  // namespace

void seek_higher_peaks(RowSource& rows, const Regression& regression, const ResponseSums& response,
                       MaximiseOptions options, const Control& control, Maximum& best) {
  // On many rows, a subsample does the scouting.
  const std::size_t every = rows.shape().rows / (2000 + (30 * rows.shape().columns));
  const std::unique_ptr<RowSource> some = every > 1 ? rows.subsample(every) : nullptr;
  RowSource& scouted = some ? *some : rows;
  if (!best.regular() || scouted.shape().information_cost > kMostCost) return;
  const auto climb = [&](RowSource& source, Vector start) -> std::optional<Maximum> {
    options.start = std::move(start);
    try {
      Maximum peak = maximise(source, regression, response, options, control);
      return peak.regular() ? std::optional(std::move(peak)) : std::nullopt;
    } catch (const NoAnswerError&) {
      return {};
    }
  };
  const std::optional<Maximum> first = some ? climb(scouted, best.coefficients) : best;
  if (!first) return;
  PassSums sums;
  scouted.sum(first->request(), sums);
  const RowTotals& totals = sums.totals;
  // In the standard errors of a dispersion of 1.
  const double reach =
      kReach *
      std::sqrt(regression.link->facts().has_units ? totals.weighted_squares : totals.information);
  const std::vector<std::size_t> columns = pushed_columns(scouted.shape(), first->covariance);
  const auto differs = [&](const Maximum& one, const Maximum& known) {
    return std::ranges::any_of(columns, [&](std::size_t j) {
      return std::abs(one.coefficients[j] - known.coefficients[j]) >
             1e-3 * reach * first->covariance.deviation(j);
    });
  };
  for (const std::size_t j : columns) {
    // The other coefficients follow as the likelihood would have them, whatever their order.
    const Vector way = first->covariance.times(
        to_dense({{j, 1 / first->covariance.deviation(j)}}, rows.shape().columns));
    for (const double length : {reach, -reach}) {
      Vector start = valid_start(scouted, *first, length, way);
      if (start.empty()) continue;
      std::optional<Maximum> peak = climb(scouted, std::move(start));
      if (!peak || !differs(*peak, *first)) continue;
      if (some) peak = climb(rows, peak->coefficients);
      if (!peak || !differs(*peak, best)) continue;
      if (peak->deviance < best.deviance) best = std::move(*peak);
      best.rivalled = true;
    }
  }
}

}  // namespace expfam
