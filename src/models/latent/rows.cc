#include "models/latent/rows.h"

#include <numeric>

#include "base/parallel.h"
#include "base/text.h"
#include "linalg/gram.h"
#include "linalg/vectors.h"

namespace expfam {
namespace {

constexpr std::size_t kTile = 256;

/// The mean, as a matrix of `height` rows, of what `add` makes of each tile less the centre.
template <class Add>
Matrix average(const PointFrame& frame, const Vector& centre, std::size_t height, const Add& add,
               const Control& control) {
  const std::size_t d = centre.size();
  const std::size_t chunk_rows = kTile * std::max<std::size_t>(16, 512 / d);
  const std::size_t chunks = divide_up(frame.rows.size(), chunk_rows);
  const double n = frame.count();
  Matrix total(height, d);
  std::vector<Matrix> sums(worker_count(control, chunks));
  const auto work = [&](std::size_t chunk, std::size_t worker) {
    sums[worker].reset(height, d);
    Buffer<double> tile(kTile * d);
    const std::size_t end = std::min(frame.rows.size(), (chunk + 1) * chunk_rows);
    for (std::size_t first = chunk * chunk_rows; first < end; first += kTile) {
      const Sample part = frame.part(first, std::min(kTile, end - first), tile);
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
}

Vector first_row(const PointFrame& frame) {
  Buffer<double> scratch;
  const Sample row = frame.part(0, 1, scratch);
  return {row.points, row.points + row.width};
}

}  // namespace

LatentSummary begin_summary(const PointFrame& frame) {
  const Vector start = first_row(frame);
  std::vector<std::size_t> constant(start.size());
  std::iota(constant.begin(), constant.end(), 0);
  Buffer<double> scratch;
  for (std::size_t first = 0; first < frame.rows.size() && !constant.empty(); first += kTile) {
    const Sample rows = frame.part(first, std::min(kTile, frame.rows.size() - first), scratch);
    std::erase_if(constant, [&](std::size_t j) {
      std::size_t i = 0;
      while (i < rows.size && rows.points[(i * rows.width) + j] == start[j]) ++i;
      return i < rows.size;
    });
  }
  if (!constant.empty()) {
    throw NoAnswerError(
        compose("column {} is constant: it is {} in every row, so nothing can be learnt from it",
                quote(frame.columns[constant[0]].name), frame.cell(0, constant[0])));
  }
  return {.columns = frame.columns,
          .n = frame.count(),
          .n_dropped = frame.dropped,
          .warnings = frame.warnings};
}

std::optional<OwnRows> distinct_rows(const Sample& rows) {
  const std::size_t most = std::clamp<std::size_t>(rows.size / 8, kAlwaysDistinct, 1 << 16);
  return distinct_rows(rows, most);
}

Vector means_of(const PointFrame& frame, const Control& control) {
  Vector means = first_row(frame);
  const auto add = [](const DenseRows& x, std::span<const double> weights, Matrix& to) {
    add_transposed_product(x, weights.data(), to[0]);
  };
  const Matrix offsets = average(frame, means, 1, add, control);
  add_scaled(1, {offsets[0], means.size()}, means.data());
  return means;
}

Vector products_about(const PointFrame& frame, const Vector& centre, const Control& control) {
  const std::size_t d = centre.size();
  const Matrix products = average(frame, centre, d, add_outer_products, control);
  return for_entries(d, d,
                     [&](auto i, auto j) { return products[std::max(i, j)][std::min(i, j)]; });
}

}  // namespace expfam
