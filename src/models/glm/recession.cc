#include "models/glm/recession.h"

#include <algorithm>
#include <cmath>

#include "solve/cone.h"

namespace expfam {
namespace {

/// Directions are accurate to about 1e-14 (see rank.cc); this leaves room for outlying rows.
constexpr double kRounding = 1e-12;

}  // namespace

Projector::Projector(std::span<const SparseVector> directions, std::size_t columns)
    : dimension_(directions.size()), by_column_(directions.empty() ? 0 : columns) {
  for (std::size_t k = 0; k < directions.size(); ++k) {
    for (const Entry& entry : directions[k]) by_column_[entry.index].push_back({k, entry.value});
  }
}

SparseVector Projector::project(Scratch& scratch, double sign) const {
  if (dimension_ == 0) return {};
  auto& [row, sums, sizes, touched] = scratch;
  sums.resize(dimension_);
  sizes.resize(dimension_);
  touched.clear();
  for (const Entry& cell : row) {
    for (const auto& [k, loading] : by_column_[cell.index]) {
      if (sizes[k] == 0) {
        touched.push_back(k);
        sizes[k] = 1;
      }
      sums[k] += cell.value * loading;
      sizes[k] += std::abs(cell.value * loading);
    }
  }
  if (!std::ranges::is_sorted(touched)) std::ranges::sort(touched);
  SparseVector projection;
  for (const std::size_t k : touched) {
    if (std::abs(sums[k]) > kRounding * sizes[k]) projection.push_back({k, sign * sums[k]});
    sums[k] = sizes[k] = 0;
  }
  return normalised(std::move(projection));
}

double Separation::limit(SparseVector projection, const Control& control) const {
  const double product = dot(projection, centre);
  const double infinity = std::copysign(kInfinity, product);
  if (std::abs(product) >= margin - kSmallestAngle) return infinity;
  for (Entry& entry : projection) entry.value *= std::copysign(1.0, product);
  if (std::ranges::binary_search(rows, projection)) return infinity;
  return project_on_cone(rows, to_dense(projection, centre.size()), control).inside ? infinity
                                                                                    : kNaN;
}

}  // namespace expfam
