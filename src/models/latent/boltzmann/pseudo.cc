#include <cmath>

#include "base/parallel.h"
#include "families/law.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/estimate/sums.h"
#include "models/latent/boltzmann/training.h"
#include "solve/newton.h"

namespace expfam {
namespace {

/// Minus the mean, over the rows, of each unit's log-probability given the others. A point is the
/// symmetric matrix of couplings, with on its diagonal each unit's log-odds when the others are at
/// their means. Each coupling is in two units' terms, and so is its ridge.
class PseudoLoss final : public Objective {
 public:
  PseudoLoss(const Sample& rows, const Vector& means, double lambda, const Control& control)
      : rows_(rows),
        means_(means),
        d_(means.size()),
        n_(total_weight(rows)),
        lambda_(lambda),
        control_(control) {}

  double evaluate(std::span<const double> point, bool /*with_curvature*/,
                  std::span<double> gradient) override {
    const Machine machine = machine_at(point);
    const std::size_t chunk_rows = 8 * kBlock;
    const std::size_t chunks = divide_up(rows_.size, chunk_rows);
    std::vector<Sums> sums(worker_count(control_, chunks));
    Sums total{0, {d_, d_}, Vector(d_), Vector(d_)};
    for_each_chunk(
        control_, "fitting the machine", chunks,
        [&](std::size_t chunk, std::size_t worker) {
          sums[worker] =
              sum(machine, rows_.part(chunk * chunk_rows,
                                      std::min(chunk_rows, rows_.size - (chunk * chunk_rows))));
        },
        [&](auto, std::size_t worker) {
          total.value += sums[worker].value / n_;
          add_scaled(1 / n_, sums[worker].products.flat(), total.products[0]);
          add_scaled(1 / n_, sums[worker].residuals, total.residuals.data());
          add_scaled(1 / n_, sums[worker].variances, total.variances.data());
        });
    variances_ = total.variances;
    const auto centred = [&](std::size_t i, std::size_t j) {
      return total.products[i][j] - (total.residuals[i] * means_[j]);
    };
    for (std::size_t i = 0; i < d_; ++i) {
      for (std::size_t j = 0; j < d_; ++j) {
        const double coupling = machine.couplings[i][j];
        gradient[(i * d_) + j] = i == j
                                     ? total.residuals[i]
                                     : ((centred(i, j) + centred(j, i)) / 2) + (lambda_ * coupling);
        total.value += lambda_ * coupling * coupling / 2;
      }
    }
    return total.value;
  }

  /// As if the columns were independent.
  bool factorise() override {
    const auto one_way = [&](std::size_t i, std::size_t j) {
      return variances_[i] * means_[j] * (1 - means_[j]);
    };
    diagonal_ = for_entries(d_, d_, [&](auto i, auto j) {
      return i == j ? variances_[i] : lambda_ + ((one_way(i, j) + one_way(j, i)) / 2);
    });
    return std::ranges::min(diagonal_) > 0;
  }
  void solve(std::span<double> v) const override {
    for (std::size_t k = 0; k < v.size(); ++k) v[k] /= diagonal_[k];
  }
  /// Towards a maximum at infinity, steps keep their length while what they gain dwindles.
  Verdict judge(std::span<const double> step, double decrement) override {
    const double longest =
        std::abs(std::ranges::max(step, {}, [](double x) { return std::abs(x); }));
    return {std::max(std::sqrt(n_ * decrement) / 1e-5, longest / 1e-6),
            n_ * decrement < 1e-9 && longest > 0.1};
  }

  Trained run() {
    Vector point(d_ * d_);
    for (std::size_t j = 0; j < d_; ++j)
      point[j * (d_ + 1)] = std::log(means_[j] / (1 - means_[j]));
    const NewtonSummary summary =
        minimise(*this, point,
                 {.curvature = NewtonOptions::Curvature::kApproximate, .max_iterations = 2000});
    Trained trained{machine_at(point)};
    constexpr double kHuge = 25;  // odds that no number of rows could show
    const auto largest = std::ranges::max_element(point, {}, [](double x) { return std::abs(x); });
    if (summary.stop != NewtonSummary::Stop::kConverged ||
        (lambda_ == 0 && std::abs(*largest) > kHuge))
      trained.unbounded.emplace_back((largest - point.begin()) / d_,
                                     (largest - point.begin()) % d_);
    return trained;
  }

 private:
  struct Sums {
    double value;
    /// Of each unit's residual with each unit.
    Matrix products;
    Vector residuals;
    Vector variances;
  };

  [[nodiscard]] Machine machine_at(std::span<const double> point) const {
    Machine machine{Vector(d_), {}, to_matrix(point, d_)};
    for (std::size_t j = 0; j < d_; ++j) {
      const double centre = std::exchange(machine.couplings[j][j], 0);
      machine.fields[j] = centre - dot(means_, machine.couplings[j]);
    }
    return machine;
  }

  [[nodiscard]] Sums sum(const Machine& machine, const Sample& rows) const {
    Sums sums{0, {d_, d_}, Vector(d_), Vector(d_)};
    Matrix x(d_, kBlock);
    Matrix odds(d_, kBlock);
    for (std::size_t first = 0; first < rows.size; first += kBlock) {
      const Sample block = rows.part(first, std::min(kBlock, rows.size - first));
      const std::size_t count = block.size;
      const double* weights = block.weights != nullptr ? block.weights : kOnes.data();
      load_cases(block.points, count, x);
      machine.excite(x, count, odds);
      for (std::size_t j = 0; j < d_; ++j) {  // against what was seen, so that nothing cancels
        for (std::size_t i = 0; i < count; ++i) odds[j][i] *= 1 - (2 * x[j][i]);
      }
      Block losses{};
      add_softplus(runs_of(odds, count), 1, 1, losses.data());
      sums.value += dot({losses.data(), count}, weights);
      logistic(runs_of(odds, count));
      for (std::size_t j = 0; j < d_; ++j) {
        double* wrong = odds[j];
        const double* seen = x[j];
        for (std::size_t i = 0; i < count; ++i) {
          losses[i] = wrong[i] * (1 - wrong[i]);
          wrong[i] *= weights[i] * (1 - (2 * seen[i]));
        }
        sums.variances[j] += dot({losses.data(), count}, weights);
        sums.residuals[j] += dot({wrong, count}, kOnes.data());
      }
      add_crossed(odds, x, count, sums.products);
    }
    return sums;
  }

  Sample rows_;
  const Vector& means_;
  std::size_t d_;
  double n_;
  double lambda_;
  const Control& control_;
  Vector variances_;
  Vector diagonal_;
};

}  // namespace

Trained train_by_pseudo_likelihood(const Sample& rows, const Vector& means, double lambda,
                                   const Control& control) {
  return PseudoLoss(rows, means, lambda, control).run();
}

}  // namespace expfam
