// Facial reduction (Borwein and Wolkowicz 1981). Every row can have a positive weight if the target
// less the rows' mean lies in the cone of the rows and the negated target. If it does not, what is
// left of it is a direction with no positive product with any row. Its product with the target is
// then positive if that is infeasible, and otherwise the rows with a negative product must be 0.

#include "models/maxent/faces.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "linalg/products.h"
#include "solve/cone.h"

namespace expfam {
namespace {

/// Products below this share of their terms are rounding.
constexpr double kRounding = 100 * kSmallestAngle;
/// The rows that join the cone after each pass.
constexpr std::size_t kAdded = 64;

}  // namespace

bool restrict_to_face(const ConstraintColumns& columns, std::span<double> base,
                      std::vector<Vector>& directions) {
  Vector target = columns.targets();
  std::ranges::replace_if(target, [](double x) { return std::isnan(x); }, 0);
  const double length = std::sqrt(dot(target, target.data()));
  for (double& x : target) x /= length > 0 ? length : 1;
  const Vector sizes = columns.row_sizes();  // only a row's direction matters to the cone
  while (true) {
    Vector aim(columns.size());
    const double active = columns.sweep(
        Vector(columns.size()),
        [&](std::size_t first, std::span<double> block, double* weights, double*) {
          for (std::size_t i = 0; i < block.size(); ++i)
            weights[i] = base[first + i] > 0 ? 1 / sizes[first + i] : 0;
          return std::reduce(weights, weights + block.size());
        },
        aim, nullptr);
    if (active == 0) return false;
    for (std::size_t j = 0; j < aim.size(); ++j)
      aim[j] = std::isnan(columns.targets()[j]) ? 0 : target[j] - (aim[j] / active);

    std::vector<SparseVector> generators{to_sparse(target)};
    for (Entry& entry : generators[0]) entry.value = -entry.value;
    std::set<SparseVector> known;
    Vector direction;
    Buffer<double> products;
    for (bool added = true; added;) {
      ConeProjection projection = project_on_cone(generators, aim, columns.control());
      if (projection.inside) return true;
      direction = std::move(projection.residual);
      const double size = std::sqrt(dot(direction, direction.data()));
      for (double& x : direction) x = std::abs(x) > kRounding * size / 100 ? x / size : 0;
      products = columns.times(direction);
      std::vector<std::size_t> wrong;
      for (std::size_t i = 0; i < base.size(); ++i) {
        products[i] /= sizes[i];
        if (base[i] > 0 && products[i] > kRounding) wrong.push_back(i);
      }
      // The worst row, and others spread over the rest, which are less alike than the next worst.
      if (!wrong.empty())
        std::iter_swap(wrong.begin(), std::ranges::max_element(
                                          wrong, {}, [&](std::size_t i) { return products[i]; }));
      added = false;
      for (std::size_t k = 0; k < wrong.size();
           k += 1 + (wrong.size() / (kAdded + columns.size()))) {
        const SparseVector row = normalised(columns.row(wrong[k]));
        if (!known.insert(row).second) continue;
        generators.push_back(row);
        added = true;
      }
    }
    for (std::size_t i = 0; i < base.size(); ++i) {
      if (base[i] > 0 && products[i] > 100 * kRounding) return true;  // the direction shows nothing
    }
    if (dot(target, direction.data()) > kRounding) return false;

    std::size_t removed = 0;
    for (std::size_t i = 0; i < base.size(); ++i) {
      if (base[i] > 0 && products[i] < -100 * kRounding)
        std::tie(base[i], removed) = std::pair(0, removed + 1);
    }
    if (removed == 0) return true;
    directions.push_back(std::move(direction));
  }
}

}  // namespace expfam
