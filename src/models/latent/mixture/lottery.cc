#include "models/latent/mixture/lottery.h"

#include <ranges>

#include "base/constants.h"
#include "models/estimate/sums.h"
#include "models/latent/rows.h"
#include "simd/random.h"

namespace expfam {

Vector pooled_log_densities(const Scheme& scheme, const Sample& rows, const Control& control) {
  Blend pooled{{0}};
  for (const Strand& part : scheme.parts) pooled.members.push_back(part.pooled);
  return log_densities(scheme, pooled, rows, control);
}

std::vector<std::size_t> lowest_rows(const Vector& heights, std::size_t most) {
  std::vector<std::size_t> rows(std::min(most, heights.size()));
  const auto height = [&](std::size_t row) { return heights[row]; };
  std::ranges::partial_sort_copy(std::views::iota(std::size_t(0), heights.size()), rows, {}, height,
                                 height);
  return rows;
}

Lottery Lottery::among(const Sample& rows, const Vector& heights, double size) {
  Lottery made{size, total_weight(rows), 0, kSmallest};
  for (std::size_t i = 0; i < rows.size; ++i) made.mean += rows.weight(i) * heights[i] / made.n;
  for (std::size_t i = 0; i < rows.size; ++i)
    made.depth += rows.weight(i) * std::max(made.mean - heights[i], 0.0);
  double room = size / 20;
  for (const std::size_t row : lowest_rows(heights, std::size_t(room) + 1)) {
    made.floor = heights[row];
    room -= rows.weight(row);
    if (room < 0) break;
  }
  return made;
}

OwnRows Lottery::draw(const Sample& rows, const Vector& heights, std::uint64_t seed) const {
  OwnRows chosen{rows.width};
  Block uniforms;
  for (std::size_t i = 0; i < rows.size; ++i) {
    if (i % kBlock == 0) draw_uniform({seed, i}, 0, uniforms);
    const double surprise = std::max(mean - heights[i], 0.0);
    const double chance =
        heights[i] < floor
            ? 1
            : std::min(1.0, size * rows.weight(i) * ((1 / n) + (surprise / depth)) / 2);
    if (uniforms[i % kBlock] < chance) chosen.add(rows.part(i, 1).points, rows.weight(i) / chance);
  }
  return chosen;
}

}  // namespace expfam
