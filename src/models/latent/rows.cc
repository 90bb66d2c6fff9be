#include "models/latent/rows.h"

#include "base/parallel.h"
#include "base/text.h"
#include "linalg/gram.h"
#include "models/estimate/sums.h"

namespace expfam {

LatentSummary begin_summary(const PointFrame& frame) {
  const Sample rows = frame.sample();
  for (std::size_t j = 0; j < rows.width; ++j) {
    std::size_t i = 1;
    while (i < rows.size && rows.points[(i * rows.width) + j] == rows.points[j]) ++i;
    if (i < rows.size) continue;
    throw NoAnswerError(
        compose("column {} is constant: it is {} in every row, so nothing can be learnt from it",
                quote(frame.columns[j].name), frame.cell(0, j)));
  }
  return {.columns = frame.columns,
          .n = total_weight(rows),
          .n_dropped = frame.dropped,
          .warnings = frame.warnings};
}

std::optional<OwnRows> distinct_rows(const Sample& rows) {
  const std::size_t most = std::clamp<std::size_t>(rows.size / 8, kAlwaysDistinct, 1 << 16);
  return distinct_rows(rows, most);
}

Scatter scatter_of(const Sample& rows, const Control& control) {
  constexpr std::size_t kTile = 256;
  const std::size_t d = rows.width;
  const std::size_t chunk_rows = kTile * std::max<std::size_t>(16, 512 / d);
  const std::size_t chunks = divide_up(rows.size, chunk_rows);
  const double n = total_weight(rows);
  // The sums, in a matrix of that many rows, of what `add` makes of each tile less the centre.
  const auto sum = [&](const Vector& centre, std::size_t height, const auto& add) {
    Matrix total(height, d);
    std::vector<Matrix> sums(worker_count(control, chunks));
    const auto work = [&](std::size_t chunk, std::size_t worker) {
      sums[worker].reset(height, d);
      Buffer<double> tile(kTile * d);
      const std::size_t end = std::min(rows.size, (chunk + 1) * chunk_rows);
      for (std::size_t first = chunk * chunk_rows; first < end; first += kTile) {
        const Sample part = rows.part(first, std::min(kTile, end - first));
        for (std::size_t i = 0; i < part.size; ++i) {
          for (std::size_t j = 0; j < d; ++j)
            tile[(i * d) + j] = part.points[(i * d) + j] - centre[j];
        }
        add(DenseRows{part.size, tile.data(), d, d},
            std::span(part.weights != nullptr ? part.weights : kOnes.data(), part.size),
            sums[worker]);
      }
    };
    for_each_chunk(control, "summing", chunks, work, [&](auto, std::size_t worker) {
      add_scaled(1 / n, sums[worker].flat(), total[0]);
    });
    return total;
  };
  Scatter scatter{Vector(rows.points, rows.points + d), Vector(d * d)};
  const Matrix offsets = sum(scatter.mean, 1, [](const DenseRows& x, auto weights, Matrix& to) {
    add_transposed_product(x, weights.data(), to[0]);
  });
  add_scaled(1, {offsets[0], d}, scatter.mean.data());
  const Matrix products = sum(scatter.mean, d, add_outer_products);
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      scatter.covariance[(i * d) + j] = scatter.covariance[(j * d) + i] = products[i][j];
  }
  return scatter;
}

}  // namespace expfam
