// Where the quadrature cuts a line.

#include <algorithm>

#include "solve/quadrature.h"

namespace expfam {
namespace {

/// The farthest and the nearest distance, a little inside the range of doubles.
constexpr double kFarthest = 0x1p960;
constexpr double kNearest = 0x1p-960;
/// A panel is at least 64 doubles wide, so that its nodes are exact.
constexpr double kFinest = 0x1p-46;
constexpr double kTameReach = 0x1p64;

double power_of_two_above(double x) { return std::ldexp(1.0, std::ilogb(x) + 1); }

/// The landmarks inside the line and its finite ends, in order, each with its first panel's width.
std::vector<Landmark> anchors_of(const Line& line) {
  std::vector<Landmark> anchors;
  double smallest = 1;
  for (const Landmark& mark : line.landmarks) {
    if (mark.scale > 0) smallest = std::min(smallest, mark.scale);
    // Beside an end, the end's own panels are fine enough, and extrapolation needs them unbroken.
    const double room = std::min(mark.at - line.lower, line.upper - mark.at);
    if (room >
            std::max(kNearest * kTameReach,
                     line.integers ? 0 : std::max(4 * mark.scale, 0x1p-26 * std::abs(mark.at))) &&
        std::abs(mark.at) < kFarthest) {
      anchors.push_back({line.integers ? std::floor(mark.at) : mark.at, mark.scale});
    }
  }
  for (const auto& [end, cut] :
       {std::pair(line.lower, line.cut_scales[0]), {line.upper, line.cut_scales[1]}}) {
    if (std::isfinite(end))
      anchors.push_back({end, cut > 0 ? cut : line.wild || end != 0 ? 0 : smallest / kTameReach});
  }
  if (anchors.empty()) anchors.push_back({0, 1});
  for (Landmark& anchor : anchors) {
    const double least = line.integers ? 32 : kNearest;
    double scale = std::isfinite(anchor.scale) ? anchor.scale : 0;
    for (const Landmark& mark :
         line.landmarks) {  // its panels may have to serve a narrower one too
      if (mark.scale > 0) scale = std::min(scale, mark.scale + std::abs(mark.at - anchor.at));
    }
    anchor.scale = power_of_two_above(std::max({scale, least, std::abs(anchor.at) * kFinest}));
  }
  std::ranges::sort(anchors, {}, &Landmark::at);
  return anchors;
}

}  // namespace

std::vector<double> panel_edges(const Line& line) {
  const std::vector<Landmark> anchors = anchors_of(line);
  double largest = 1;
  for (const Landmark& mark : line.landmarks) largest = std::max(largest, std::abs(mark.at));
  for (const Landmark& anchor : anchors)
    largest = std::max({largest, anchor.scale, std::abs(anchor.at)});
  const double reach = line.wild ? kFarthest : std::min(kFarthest, largest * kTameReach);

  std::vector<double> edges;
  edges.reserve(line.wild ? 2048 : 256);
  for (std::size_t k = 0; k < anchors.size(); ++k) {
    const auto [at, scale] = anchors[k];
    const double below = k > 0 ? (at - anchors[k - 1].at) / 2 : std::min(reach, at - line.lower);
    const double above =
        k + 1 < anchors.size() ? (anchors[k + 1].at - at) / 2 : std::min(reach, line.upper - at);
    const std::size_t first = edges.size();
    for (double distance = scale; distance < below; distance *= 2) edges.push_back(at - distance);
    std::reverse(edges.begin() + first, edges.end());
    edges.push_back(at);
    for (double distance = scale; distance < above; distance *= 2) edges.push_back(at + distance);
  }
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace expfam
