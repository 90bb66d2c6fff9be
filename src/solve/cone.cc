#include "solve/cone.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "expfam/error.h"
#include "linalg/products.h"

namespace expfam {
namespace {

using Vector = std::vector<double>;

double length_of(const Vector& v) { return std::sqrt(dot(v, v.data())); }

/// The QR factorisation of a set of columns that grows and shrinks.
class GrowingQr {
 public:
  /// False if the column lies in the span of the others.
  bool append(Vector column) {
    Vector coordinates = remove_span(column);
    const double length = length_of(column);
    if (length < kSmallestAngle / 10) return false;
    for (double& value : column) value /= length;
    coordinates.push_back(length);
    q_.push_back(std::move(column));
    r_.push_back(std::move(coordinates));
    return true;
  }

  void erase(std::size_t position) {
    r_.erase(r_.begin() + std::ptrdiff_t(position));
    for (std::size_t k = position; k < r_.size(); ++k) {  // Givens rotations restore the triangle
      const double length = std::hypot(r_[k][k], r_[k][k + 1]);
      const double cosine = r_[k][k] / length;
      const double sine = r_[k][k + 1] / length;
      const auto rotate = [=](double& a, double& b) {
        const double first = (cosine * a) + (sine * b);
        b = (cosine * b) - (sine * a);
        a = first;
      };
      for (std::size_t j = k; j < r_.size(); ++j) rotate(r_[j][k], r_[j][k + 1]);
      for (std::size_t i = 0; i < q_[k].size(); ++i) rotate(q_[k][i], q_[k + 1][i]);
      r_[k].pop_back();
    }
    q_.pop_back();
  }

  /// The least-squares coefficients of `target`, which becomes the residual.
  Vector fit(Vector& target) const {
    Vector solution = remove_span(target);
    for (std::size_t k = solution.size(); k-- > 0;) {
      solution[k] /= r_[k][k];
      add_scaled(-solution[k], std::span(r_[k]).first(k), solution.data());
    }
    return solution;
  }

 private:
  /// Gram-Schmidt twice, which leaves even a tiny remainder orthogonal to the last digit.
  Vector remove_span(Vector& v) const {
    Vector coordinates(q_.size());
    for (int round = 0; round < 2; ++round) {
      for (std::size_t k = 0; k < q_.size(); ++k) {
        const double share = dot(q_[k], v.data());
        add_scaled(-share, q_[k], v.data());
        coordinates[k] += share;
      }
    }
    return coordinates;
  }

  std::vector<Vector> q_;
  std::vector<Vector> r_;  // by columns
};

class ActiveSet {
 public:
  explicit ActiveSet(Vector target) : target_(std::move(target)), result_{target_, {}} {}

  [[nodiscard]] ConeProjection& result() { return result_; }

  /// Takes in one more generator, and drops those whose weights would turn negative.
  bool add(std::size_t index, const SparseVector& generator) {
    if (!qr_.append(to_dense(generator, target_.size()))) return false;
    result_.support.push_back(index);
    weights_.push_back(0);
    while (true) {
      result_.residual = target_;
      const Vector wanted = qr_.fit(result_.residual);
      double length = 1;
      std::size_t blocking = wanted.size();
      for (std::size_t k = 0; k < wanted.size(); ++k) {
        if (wanted[k] < 0 && weights_[k] <= length * (weights_[k] - wanted[k])) {
          length = weights_[k] / (weights_[k] - wanted[k]);
          blocking = k;
        }
      }
      for (std::size_t k = 0; k < wanted.size(); ++k) {
        weights_[k] = std::max(0.0, weights_[k] + (length * (wanted[k] - weights_[k])));
      }
      if (blocking == wanted.size()) break;
      qr_.erase(blocking);
      weights_.erase(weights_.begin() + std::ptrdiff_t(blocking));
      result_.support.erase(result_.support.begin() + std::ptrdiff_t(blocking));
    }
    return !result_.support.empty() && result_.support.back() == index;
  }

  /// Removes from the support those whose weight is only rounding.
  void prune() {
    const double largest = weights_.empty() ? 0 : std::ranges::max(weights_);
    for (std::size_t k = weights_.size(); k-- > 0;) {
      if (weights_[k] <= 1e-9 * largest) {
        result_.support.erase(result_.support.begin() + std::ptrdiff_t(k));
      }
    }
  }

 private:
  Vector target_;
  ConeProjection result_;
  GrowingQr qr_;
  Vector weights_;
};

/// Least-distance programming: the residual points away from the widest margin's direction.
Alternative search_exactly(std::span<const SparseVector> generators,
                           std::span<const std::size_t> chosen, std::size_t dimension,
                           const Control& control) {
  std::vector<SparseVector> lifted;
  for (const std::size_t k : chosen) lifted.emplace_back(generators[k]).push_back({dimension, 1});
  const ConeProjection projection =
      project_on_cone(lifted, to_dense({{dimension, 1}}, dimension + 1), control);
  Alternative answer;
  if (projection.inside) {
    for (const std::size_t k : projection.support) answer.cancelling.push_back(chosen[k]);
  } else {
    for (std::size_t k = 0; k < dimension; ++k) answer.direction.push_back(-projection.residual[k]);
  }
  return answer;
}

}  // namespace

ConeProjection project_on_cone(std::span<const SparseVector> generators, Vector target,
                               const Control& control) {
  const double tolerance = kSmallestAngle * length_of(target);
  const std::size_t most_steps = 100 + (30 * target.size());
  ActiveSet active(std::move(target));
  ConeProjection& result = active.result();
  for (std::size_t step = 0; step < most_steps; ++step) {
    if (step % 16 == 15) check_in(control, {"examining separation", step, most_steps});
    const double distance = length_of(result.residual);
    result.inside = distance <= tolerance;
    double steepest = kSmallestAngle / 100 * distance;
    std::size_t best = generators.size();
    for (std::size_t k = 0; k < generators.size() && !result.inside; ++k) {
      const double slope = dot(generators[k], result.residual);
      if (slope > steepest) {
        steepest = slope;
        best = k;
      }
    }
    if (best == generators.size() || !active.add(best, generators[best])) {
      active.prune();
      return std::move(result);
    }
  }
  throw NoAnswerError("the search for a separating direction went round in circles");
}

Alternative find_direction(std::span<const SparseVector> generators, std::size_t dimension,
                           const Control& control) {
  // The generators' sum serves when they are nearly orthogonal, as are those of empty cells.
  Vector direction(dimension);
  std::size_t entries = 1;
  for (const SparseVector& generator : generators) {
    add_scaled(1, generator, direction);
    entries += generator.size();
  }
  // If they are sparse, those left behind pull it their way for far less than the exact search
  // costs (Motzkin and Schoenberg 1954).
  const std::size_t sweeps = std::max<std::size_t>(1, dimension * dimension / entries);
  std::vector<std::size_t> last_pull(generators.size());
  for (std::size_t sweep = 1; sweep <= sweeps; ++sweep) {
    bool all_ahead = true;
    for (std::size_t k = 0; k < generators.size(); ++k) {
      const double product = dot(generators[k], direction);
      if (product > 0.01) continue;
      add_scaled(1 - product, generators[k], direction);
      last_pull[k] = sweep;
      all_ahead = false;
    }
    if (all_ahead) return {direction, {}};
  }

  // Those that never stop pulling are the likeliest to cancel.
  std::vector<std::size_t> all(generators.size());
  std::iota(all.begin(), all.end(), 0);
  if (sweeps > 1) {
    std::vector<std::size_t> restless = all;
    std::erase_if(restless, [&](std::size_t k) { return last_pull[k] <= sweeps / 2; });
    Alternative answer = search_exactly(generators, restless, dimension, control);
    if (!answer.cancelling.empty()) return answer;
  }
  return search_exactly(generators, all, dimension, control);
}

SparseVector normalised(SparseVector vector) {
  double largest = 0;
  for (const Entry& entry : vector) largest = std::max(largest, std::abs(entry.value));
  double squares = 0;
  for (Entry& entry : vector) {
    entry.value /= largest;
    squares += entry.value * entry.value;
  }
  const double scale = 1 / std::sqrt(squares);
  for (Entry& entry : vector) entry.value *= scale;
  return vector;
}

}  // namespace expfam
