// Steps are Adam's (Kingma and Ba 2015), and shrink to nothing over the run. The gradient is that
// of centred units (Montavon and Müller 2012, "Deep Boltzmann machines and the centering trick").
//
// Chains cannot cross between far modes, so they would never show that one had grown enough. Each
// is therefore weighted by what the steps have added to its probability (Carbone, Hua, Coste and
// Vanden-Eijnden 2023, "Efficient training of energy-based models using Jarzynski equality").

#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/latent/boltzmann/training.h"
#include "simd/random.h"
#include "simd/special.h"

namespace expfam {
namespace {

/// A team has this many chains, and beside them as many rows of each batch.
constexpr std::size_t kChains = 48;
constexpr std::size_t kCases = 2 * kChains;
constexpr std::size_t kTeams = 2;
constexpr std::size_t kUsualEpochs = 10;
constexpr std::size_t kFewestSteps = 2000;
constexpr double kStuck = 0.2;
class Adam {
 public:
  /// Makes the gradient the step.
  void step(std::span<double> gradient, double rate) {
    constexpr double kKept = 0.9;
    constexpr double kKeptSquare = 0.99;
    means_.resize(gradient.size());
    squares_.resize(gradient.size());
    const double size =
        rate * std::sqrt(1 - (unseen_square_ *= kKeptSquare)) / (1 - (unseen_ *= kKept));
    for (std::size_t k = 0; k < gradient.size(); ++k) {
      const auto slope = float(gradient[k]);
      means_[k] += float(1 - kKept) * (slope - means_[k]);
      squares_[k] += float(1 - kKeptSquare) * ((slope * slope) + 1e-12F - squares_[k]);
      gradient[k] = size * (means_[k] / std::sqrt(squares_[k]));
    }
  }

 private:
  std::vector<float> means_;
  std::vector<float> squares_;
  double unseen_ = 1;
  double unseen_square_ = 1;
};

/// What one thread does for a step. Its sums are those of the rows less those of the chains.
struct Team {
  Team(const Machine& machine, Dice own)
      : dice(std::move(own)),
        visible(machine.fields.size(), kCases),
        hidden(machine.hidden_fields.size(), kCases),
        drawn(hidden),
        odds(visible.rows(), kChains),
        batch(kChains * visible.rows()) {
    fill_cases(machine.fields, kChains, visible);
    draw_bits(runs_of(visible, kChains), 1, dice.roll(visible.rows() * kChains));
  }

  /// `ends` are the running sums of the rows' weights, if they have any.
  void work(const Machine& machine, const Sample& rows, const Vector& ends, double spread) {
    const double* uniforms = dice.roll(kChains);
    for (std::size_t i = 0; i < kChains; ++i) {
      const std::size_t row =
          ends.empty() ? std::size_t(uniforms[i] * double(rows.size))
                       : std::ranges::lower_bound(ends, uniforms[i] * ends.back()) - ends.begin();
      std::copy_n(rows.part(row, 1).points, rows.width, &batch[i * rows.width]);
    }
    load_cases(batch.data(), kChains, visible, kChains);
    machine.excite(visible, kCases, hidden);
    if (moved) add_energies(1, machine.fields, visible, hidden, drawn);
    const Vector weights = weigh(spread);
    drawn = hidden;
    logistic(runs_of(hidden, kCases));
    const auto sum = [](const double* cases) { return dot({cases, kChains}, kOnes.data()); };
    hidden_means = for_entries(1, hidden.rows(),
                               [&](auto, auto k) { return sum(hidden[k] + kChains) / kChains; });
    const auto surplus = [&](const Matrix& units) {
      return for_entries(1, units.rows(), [&](auto, auto j) {
        return sum(units[j] + kChains) - dot(weights, units[j]);
      });
    };
    of_visible = surplus(visible);
    of_hidden = surplus(hidden);
    for (std::size_t k = 0; k < hidden.rows(); ++k) {
      for (std::size_t i = 0; i < kChains; ++i) hidden[k][i] *= -weights[i];
    }
    products.reset(visible.rows(), hidden.rows());
    add_crossed(visible, hidden, kCases, products);

    moved = true;
    draw_bits(runs_of(drawn, kChains), 1, dice.roll(drawn.rows() * kChains));
    machine.recall(drawn, kChains, odds);
    for (std::size_t j = 0; j < odds.rows(); ++j) std::copy_n(odds[j], kChains, visible[j]);
    draw_bits(runs_of(visible, kChains), 1, dice.roll(visible.rows() * kChains));
    add_energies(-1, machine.hidden_fields, drawn, odds, visible);
  }

  /// Of each chain's two layers together: the fields of one, and the log-odds of the other.
  void add_energies(double sign, const Vector& fields, const Matrix& one, const Matrix& log_odds,
                    const Matrix& other) {
    std::array<double, kChains> sums{};
    for (std::size_t j = 0; j < fields.size(); ++j)
      add_scaled(fields[j], {one[j], kChains}, sums.data());
    for (std::size_t j = 0; j < other.rows(); ++j) {
      for (std::size_t i = 0; i < kChains; ++i) sums[i] += log_odds[j][i] * other[j][i];
    }
    add_scaled(sign, sums, gains.data());
  }

  /// The chains' weights, with a mean of 1, tempered so that no single one decides.
  Vector weigh(double spread) {
    add_scaled(-sum_of(gains) / kChains, {kOnes.data(), kChains}, gains.data());
    Vector weights =
        scaled(std::min(1.0, spread / std::sqrt(dot(gains, gains.data()) / kChains)), gains);
    exp_each(weights);
    return scaled(kChains / sum_of(weights), weights);
  }

  Dice dice;
  Matrix visible;
  Matrix hidden;
  Matrix drawn;
  Matrix odds;
  /// What the steps have added to each chain's log-probability.
  Vector gains = Vector(kChains);
  bool moved = false;
  Vector batch;
  Matrix products;
  Vector of_visible;
  Vector of_hidden;
  Vector hidden_means;
};

/// The correlation of the chains' units at two times, about the data's means.
double likeness(const Matrix& before, const Matrix& after, const Vector& means) {
  double shared = 0;
  double whole = 0;
  for (std::size_t j = 0; j < means.size(); ++j) {
    for (std::size_t i = 0; i < kChains; ++i)
      shared += (before[j][i] - means[j]) * (after[j][i] - means[j]);
    whole += kChains * means[j] * (1 - means[j]);
  }
  return shared / whole;
}

class Trainer {
 public:
  Trainer(const Vector& means, const BoltzmannOptions& options)
      : means_(means),
        lambda_(options.lambda),
        machine_{means, Vector(options.hidden), {means.size(), options.hidden}},
        hidden_means_(options.hidden, 0.5) {
    for (std::size_t j = 0; j < means.size(); ++j) {
      const std::span couplings(machine_.couplings[j], options.hidden);
      draw_normal(Stream{options.common.seed}.skip(j), 2, couplings);
      scale_into(0.01, couplings, couplings);
      machine_.fields[j] = std::log(means[j] / (1 - means[j]));
    }
    transpose(machine_.couplings, machine_.transposed);
    for (std::size_t k = 0; k < kTeams; ++k)
      teams_.emplace_back(machine_, Dice(options.common.seed, k, 1));
  }

  Trained run(const Sample& rows, std::size_t steps, Pace pace, const Control& control) {
    Vector ends(rows.weights != nullptr ? rows.size : 0);
    std::inclusive_scan(rows.weights, rows.weights + ends.size(), ends.begin());
    const Control inner =
        quietly(control, machine_.couplings.flat().size() < 4096 ? 1 : control.threads);
    Matrix midway;
    for (std::size_t step = 0; step < steps; ++step) {
      check_in(control, {"training", step, steps});
      for_each_chunk(inner, "", kTeams, [&](std::size_t k, auto) {
        teams_[k].work(machine_, rows, ends, pace.spread);
      });
      move(pace.rate * (1 - (double(step) / double(steps))));
      if (step == steps / 2) midway = teams_[0].visible;
    }
    return {.machine = machine_, .stuck = likeness(midway, teams_[0].visible, means_) > kStuck};
  }

 private:
  void move(double rate) {
    Team& sums = teams_[0];
    for (const Team& team : teams_) {
      for (std::size_t k = 0; k < hidden_means_.size(); ++k)
        hidden_means_[k] += 0.02 * (team.hidden_means[k] - hidden_means_[k]);
      if (&team == &sums) continue;
      add_scaled(1, team.products.flat(), sums.products[0]);
      add_scaled(1, team.of_visible, sums.of_visible.data());
      add_scaled(1, team.of_hidden, sums.of_hidden.data());
    }
    const double ridge = lambda_ * kTeams * kChains;
    for (std::size_t j = 0; j < means_.size(); ++j) {
      double* slopes = sums.products[j];
      const double* couplings = machine_.couplings[j];
      const auto [own, mean] = std::pair(sums.of_visible[j], means_[j]);
      for (std::size_t k = 0; k < hidden_means_.size(); ++k)
        slopes[k] -= (own * hidden_means_[k]) + (mean * sums.of_hidden[k]) + (ridge * couplings[k]);
    }
    adams_[0].step(sums.products.flat(), rate);
    adams_[1].step(sums.of_visible, rate);
    adams_[2].step(sums.of_hidden, rate);
    add_scaled(1, sums.products.flat(), machine_.couplings[0]);
    transpose(machine_.couplings, machine_.transposed);
    // The fields make up for what the couplings' step does to units at their means.
    const DenseRows step{means_.size(), sums.products[0], hidden_means_.size(),
                         sums.products.stride()};
    add_product(step, scaled(-1, hidden_means_).data(), sums.of_visible.data());
    add_transposed_product(step, scaled(-1, means_).data(), sums.of_hidden.data());
    add_scaled(1, sums.of_visible, machine_.fields.data());
    add_scaled(1, sums.of_hidden, machine_.hidden_fields.data());
  }

  const Vector& means_;
  double lambda_;
  Machine machine_;
  Vector hidden_means_;
  std::vector<Team> teams_;
  std::array<Adam, 3> adams_;
};

}  // namespace

Trained train_by_persistent_chains(const Sample& rows, const Vector& means,
                                   const BoltzmannOptions& options, Pace pace) {
  const std::size_t epoch = divide_up(rows.size, kTeams * kChains);
  const std::size_t steps =
      options.epochs > 0 ? options.epochs * epoch : std::max(kUsualEpochs * epoch, kFewestSteps);
  return Trainer(means, options).run(rows, steps, pace, options.common.control);
}

}  // namespace expfam
