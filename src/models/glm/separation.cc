#include "models/glm/separation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/parallel.h"
#include "expfam/error.h"
#include "linalg/products.h"
#include "solve/cone.h"

namespace expfam {
namespace {

/// The separated rows met so far. Each pass adds those that a trial direction serves worst.
class WorkingSet {
 public:
  WorkingSet(RowSource& source, const SetAside& set_aside, std::vector<SparseVector> coordinates)
      : source_(source), request_{set_aside, std::move(coordinates), {}, 0} {
    request_.limit = std::max<std::size_t>(1000, 4 * request_.coordinates.size());
  }

  [[nodiscard]] const std::vector<SparseVector>& rows() const { return rows_; }
  /// The last pass's answer.
  [[nodiscard]] const Extremes& extremes() const { return extremes_; }
  [[nodiscard]] bool contains(const SparseVector& row) const { return known_.contains(row); }
  [[nodiscard]] bool has_all() const { return asked_ && std::isinf(extremes_.next_product); }

  /// Whether a new row has a product with `direction` of at most `least`.
  bool extend(Vector direction, double least) {
    if (has_all()) return false;
    request_.direction = std::move(direction);
    extremes_ = source_.find_extremes(request_);
    asked_ = true;
    bool violated = false;
    std::size_t entries = 1;
    for (const SparseVector& row : extremes_.rows) {
      entries += row.size();
      if (!known_.insert(row).second) continue;
      rows_.push_back(row);
      violated = violated || dot(row, request_.direction) <= least;
    }
    // Sparse rows, such as the cells of two factors, get the same room as dense ones.
    const std::size_t room = 4 * request_.direction.size() * request_.direction.size();
    request_.limit = std::max(request_.limit, room * extremes_.rows.size() / entries);
    return violated;
  }

 private:
  RowSource& source_;
  ExtremesRequest request_;
  Extremes extremes_;
  bool asked_ = false;
  std::vector<SparseVector> rows_;
  std::set<SparseVector> known_;
};

Vector unit(Vector v) {
  const double length = std::sqrt(dot(v, v.data()));
  for (double& value : v) value /= length;
  return v;
}

/// The combinations of `directions` that do not move a row with this projection.
std::vector<SparseVector> holding_still(const std::vector<SparseVector>& directions,
                                        const SparseVector& projection,
                                        std::span<const double> magnitudes) {
  const Entry pivot = std::ranges::max(projection, {}, [](Entry e) { return std::abs(e.value); });
  std::vector<SparseVector> result = directions;
  for (const auto& [k, value] : projection) {
    Vector dense = to_dense(directions[k], magnitudes.size());
    add_scaled(-value / pivot.value, directions[pivot.index], dense);
    result[k] = scaled_to_rows(to_sparse(dense), magnitudes);
  }
  result.erase(result.begin() + std::ptrdiff_t(pivot.index));
  return result;
}

/// In few dimensions, nearly all rows lie in the cone of a few others, and a model needs only
/// those.
void drop_redundant(Separation& separation, const Control& control) {
  constexpr std::size_t kMostDimensions = 8;
  std::vector<SparseVector>& rows = separation.rows;
  const std::size_t dimension = separation.centre.size();
  for (std::size_t k = rows.size(); dimension <= kMostDimensions && k-- > 0;) {
    std::swap(rows[k], rows.back());
    const std::span others = std::span(rows).first(rows.size() - 1);
    if (project_on_cone(others, to_dense(rows.back(), dimension), control).inside) rows.pop_back();
  }
}

SetAside::Push push_along(const Separation& separation, std::size_t columns) {
  SetAside::Push push{Vector(columns), 0};
  for (std::size_t k = 0; k < separation.centre.size(); ++k) {
    add_scaled(separation.centre[k], separation.directions[k], push.direction);
    push.threshold += kSmallestAngle * std::abs(separation.centre[k]);
  }
  return push;
}

}  // namespace

std::optional<SeparationFinding> find_separation(RowSource& rows, const SetAside& set_aside,
                                                 const Rank& rank, const Control& control) {
  for (std::vector<SparseVector> directions = rank.null; !directions.empty();) {
    WorkingSet working(rows, set_aside, directions);
    working.extend(Vector(directions.size()), 0);
    if (working.rows().empty()) return {};
    Alternative answer;
    do {
      answer = find_direction(working.rows(), directions.size(), control);
    } while (answer.cancelling.empty() && working.extend(unit(answer.direction), 0));

    if (!answer.cancelling
             .empty()) {  // rows that cancel each other cannot move, so are not separated
      directions = holding_still(directions, working.rows()[answer.cancelling[0]], rank.magnitudes);
      continue;
    }
    const Extremes& extremes = working.extremes();
    SeparationFinding finding{
        {directions, extremes.rows, unit(answer.direction), extremes.next_product},
        extremes.count,
        extremes.unmoved == 0};
    drop_redundant(finding.separation, control);
    std::ranges::sort(finding.separation.rows);
    finding.push = push_along(finding.separation, rank.magnitudes.size());
    return finding;
  }
  return {};
}

Vector coefficient_limits(RowSource& rows, const SetAside& set_aside, const Rank& rank,
                          const Separation& separation, const Control& control) {
  WorkingSet working(rows, set_aside, separation.directions);
  working.extend(separation.centre, 0);
  const std::size_t dimension = separation.centre.size();
  // Directions in the cone that were found on the way; each shows a sign for every coefficient.
  std::vector<Vector> witnesses;
  constexpr std::size_t kMostWitnesses = 200;
  const auto limit_of = [&](const SparseVector& loading) {
    const double sign = std::copysign(1.0, dot(loading, separation.centre));
    SparseVector signed_loading = loading;
    for (Entry& entry : signed_loading) entry.value *= sign;
    if (working.contains(signed_loading)) return sign * kInfinity;  // as for an empty level
    const auto contradicts = [&](const Vector& witness) {
      return sign * dot(loading, witness) < -1e-6;
    };
    if (std::ranges::any_of(witnesses, contradicts)) return kNaN;
    const Vector target = to_dense(signed_loading, dimension);
    Vector witness;
    do {
      ConeProjection projection = project_on_cone(working.rows(), target, control);
      if (projection.inside) return sign * kInfinity;
      witness = unit(std::move(projection.residual));
      for (double& value : witness) value = -value;
    } while (working.extend(witness, -kSmallestAngle));
    if (witnesses.size() < kMostWitnesses) witnesses.push_back(std::move(witness));
    return kNaN;
  };

  Vector limits(rank.loadings.size());
  std::map<SparseVector, double> known;
  for (std::size_t j = 0; j < limits.size(); ++j) {
    if (rank.loadings[j].empty()) continue;
    check_in(control, {"examining separation", j, limits.size()});
    const auto [found, added] = known.try_emplace(normalised(rank.loadings[j]));
    if (added) found->second = limit_of(found->first);
    limits[j] = found->second;
  }
  return limits;
}

}  // namespace expfam
