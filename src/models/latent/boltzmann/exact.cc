#include <cmath>

#include "base/parallel.h"
#include "families/domains.h"
#include "linalg/products.h"
#include "linalg/square.h"
#include "linalg/vectors.h"
#include "models/latent/boltzmann/training.h"
#include "solve/newton.h"

namespace expfam {
namespace {

/// Makes each entry the sum over the states that have all its bits, and so the mean of those units'
/// product.
void sum_supersets(std::span<double> table) {
  constexpr std::size_t kSmall = 16;
  if (table.size() <= kSmall) {
    for (std::size_t bit = 1; bit < table.size(); bit *= 2) {
      for (std::size_t s = bit; s < table.size(); s = (s + 1) | bit) table[s - bit] += table[s];
    }
    return;
  }
  const std::size_t half = table.size() / 2;
  sum_supersets(table.first(half));
  sum_supersets(table.last(half));
  add_scaled(1, table.last(half), table.data());
}

/// Minus the mean log-likelihood. The parameters are in the order of the lower triangle.
class ExactLoss final : public Objective {
 public:
  ExactLoss(const Vector& moments, double lambda, const Control& control)
      : d_(side_of(moments.size())), control_(control) {
    for (std::size_t i = 0; i < d_; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        pairs_.emplace_back(i, j);
        masks_.push_back((std::size_t(1) << i) | (std::size_t(1) << j));
        targets_.push_back(moments[(i * d_) + j]);
        ridges_.push_back(i == j ? 0 : lambda);
      }
    }
  }

  double evaluate(std::span<const double> point, bool /*with_curvature*/,
                  std::span<double> gradient) override {
    double value = enumerate(machine_at(point), control_, means_);
    sum_supersets(means_);
    for (std::size_t a = 0; a < point.size(); ++a) {
      gradient[a] = means_[masks_[a]] - targets_[a] + (ridges_[a] * point[a]);
      value += point[a] * ((ridges_[a] * point[a] / 2) - targets_[a]);
    }
    return value;
  }
  bool factorise() override {
    root_ = lower_root(for_entries(masks_.size(), masks_.size(), [&](auto a, auto b) {
      return means_[masks_[a] | masks_[b]] - (means_[masks_[a]] * means_[masks_[b]]) +
             (a == b ? ridges_[a] + kFloor : 0);
    }));
    return !root_.empty();
  }
  void solve(std::span<double> v) const override { solve_with_root(root_, v.data()); }
  /// Towards a maximum at infinity, steps keep their length while what they gain dwindles.
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    return {std::sqrt(decrement / kFloor)};
  }

  Trained run() {
    Vector point(pairs_.size());
    for (std::size_t a = 0; a < point.size(); ++a) {
      if (pairs_[a].first == pairs_[a].second) point[a] = std::log(targets_[a] / (1 - targets_[a]));
    }
    const NewtonSummary summary = minimise(*this, point, {});
    if (summary.stop != NewtonSummary::Stop::kConverged)
      throw NoAnswerError("the exact likelihood does not converge; give lambda, such as 0.001");
    add_scaled(1, summary.step, point.data());
    Trained trained{machine_at(point)};
    const Vector variances = transpose_times(invert_lower(root_));
    for (std::size_t a = 0; a < point.size(); ++a) {
      if (ridges_.size() > 1 && ridges_[1] == 0 && variances[a * (point.size() + 1)] > kOpen)
        trained.unbounded.push_back(pairs_[a]);
    }
    return trained;
  }

 private:
  static constexpr double kFloor = 1e-13;
  /// A variance for one row that only a state as rare as 1 in this many could explain.
  static constexpr double kOpen = 1e10;

  [[nodiscard]] Machine machine_at(std::span<const double> point) const {
    Machine machine{Vector(d_), {}, {d_, d_}};
    for (std::size_t a = 0; a < point.size(); ++a) {
      const auto [i, j] = pairs_[a];
      if (i == j) machine.fields[i] = point[a];
      if (i != j) machine.couplings[i][j] = machine.couplings[j][i] = point[a];
    }
    return machine;
  }

  std::size_t d_;
  const Control& control_;
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<std::size_t> masks_;
  Vector targets_;
  Vector ridges_;
  Buffer<double> means_;
  Vector root_;
};

}  // namespace

Trained train_exactly(const Vector& moments, double lambda, const Control& control) {
  return ExactLoss(moments, lambda, control).run();
}

}  // namespace expfam
