// For a nearly normal posterior, a quarter turn in a step or two is an all but independent draw,
// and no longer trajectory pays. That is tried first. Any other gets a warm-up and full
// trajectories.

#include "models/glm/bayes/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/gram.h"
#include "linalg/square.h"
#include "models/glm/bayes/whitened.h"

namespace expfam {
namespace {

constexpr double kMostRhat = 1.01;
constexpr std::size_t kMostThinning = 32;
/// For each draw, over all runs. It bounds the wait for a refusal.
constexpr std::size_t kMostGradients = 1500;
/// The share of divergent transitions that is only warned of, once the steps are as short as they
/// get.
constexpr double kRareDivergences = 1e-3;

/// The lower root of the covariance of some draws, which it centres, and their mean. Each is drawn
/// towards the standard normal's by as much as noise can explain.
std::pair<Vector, Vector> moments_of(Vector& draws, std::size_t size) {
  const std::size_t count = draws.size() / size;
  const double effective = double(count) / 3;
  Vector mean(size);
  add_transposed_product({count, draws.data(), size, size}, Vector(count, 1 / double(count)).data(),
                         mean.data());
  for (std::size_t k = 0; k < draws.size(); ++k) draws[k] -= mean[k % size];
  Matrix gram(size, size);
  add_outer_products({count, draws.data(), size, size}, Vector(count, 1 / double(count)), gram);
  const auto kept = [](double signal, double noise) {
    return signal > noise ? 1 - (noise / signal) : 0;
  };
  std::array<double, 2> squares{};
  for (std::size_t a = 0; a < size; ++a) {
    gram[a][a] = std::max(gram[a][a], 1e-4);
    squares[0] += std::pow(std::log(gram[a][a]), 2);
    for (std::size_t b = 0; b < a; ++b)
      squares[1] += 2 * gram[a][b] * gram[a][b] / (gram[a][a] * gram[b][b]);
  }
  const double own = kept(squares[0], 2 * double(size) / effective);
  const double shared = std::min(kept(squares[1], double(size * (size - 1)) / effective), 0.99);
  Vector covariance(size * size);
  for (std::size_t a = 0; a < size; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      covariance[(a * size) + b] = covariance[(b * size) + a] =
          (a == b ? 1 : shared) * gram[a][b] * std::pow(gram[a][a] * gram[b][b], (own - 1) / 2);
    }
  }
  const double moved = kept(dot(mean, mean.data()), double(size) / effective);
  for (double& value : mean) value *= moved;
  return {lower_root(covariance), std::move(mean)};
}

class Sampler {
 public:
  Sampler(const BayesProblem& problem, Team& team, Gaussian gaussian, const SampleRequest& request,
          const Control& control)
      : problem_(problem),
        team_(team),
        gaussian_(std::move(gaussian)),
        request_(request),
        control_(control),
        size_(problem.size()) {
    const std::size_t count = request.draws % 8 == 0 ? 8 : 4;
    length_ = 2 * divide_up(std::max(request.draws, kLeastDraws), 2 * count);
    for (std::uint32_t index = 0; index < count; ++index)
      chains_.push_back({request.seed, index, {}});
  }

  Draws run() {
    start();
    if (request_.rival.empty() && try_quarter_turns()) return finish();
    Tuning tuning{.step = 0.5, .aim = 0.8, .walls = problem_.regression.bounded()};
    for (const std::size_t window : {20, 30, 60}) {
      adapt(tuning, window);
      if (window > 20) refit_normal();
    }
    for (const double aim : {0.8, 0.95, 0.995}) {
      tuning.aim = aim;
      adapt(tuning, 40);
      const bool last = aim > 0.99;
      if (sample_until_mixed({tuning.step, 1, tuning.depth, 0, tuning.walls}, last))
        return finish();
      if (last || !can_afford(2)) break;
      refit_normal();
    }
    throw NoAnswerError(
        compose("the sampler did not converge: {}. {}", fault(),
                request_.rival.empty()
                    ? "Narrower priors, lighter tails or fewer columns may help"
                    : "A heavy-tailed prior and the data each hold up a mode of their own"));
  }

 private:
  /// From draws of the normal, drawn in until the posterior is not far below it.
  void start() {
    Vector z = opposite_draws(chains_.size() / 2, size_, request_.seed, 3);
    double top = 0;
    team_.evaluate(gaussian_, Vector(size_), {&top, 1}, {});
    Vector values(chains_.size());
    for (int round = 0; round < 60; ++round) {
      team_.evaluate(gaussian_, z, values, {});
      const auto is_low = [&](double value) { return !(value > top - 10 - (2 * double(size_))); };
      if (std::ranges::none_of(values, is_low)) break;
      for (std::size_t k = 0; k < z.size(); ++k) z[k] *= is_low(values[k / size_]) ? 0.5 : 1;
    }
    for (Chain& chain : chains_) {
      chain.point.assign(&z[chain.index * size_], &z[chain.index * size_] + size_);
      if (chain.index % 2 == 1 && !request_.rival.empty()) chain.point = request_.rival;
    }
  }

  void advance_all(const Tuning& tuning, std::size_t draws, std::size_t thin = 1) {
    const std::size_t share = chains_.size() / Team::kSize;
    team_.run(gaussian_, [&](std::size_t index, LogDensity& density, const Control& control) {
      advance(std::span(chains_).subspan(index * share, share), density, tuning, draws, thin,
              control);
    });
    gradients_ += total(&Chain::gradients);
  }

  template <class Number>
  [[nodiscard]] Number total(Number Chain::* member) const {
    Number sum = 0;
    for (const Chain& chain : chains_) sum += chain.*member;
    return sum;
  }

  bool try_quarter_turns() {
    constexpr std::size_t kTrial = 12;
    constexpr double kEnough = 0.75;
    constexpr std::size_t kLongestStay = 15;
    const auto turn = [](int steps) { return Tuning{kPi / 2 / steps, steps, 1}; };
    const auto acceptance = [&](int steps) {
      advance_all(turn(steps), kTrial);
      return total(&Chain::divergences) > 0 ? 0
                                            : total(&Chain::acceptance) / double(chains_.size());
    };
    int steps = 2;
    double accepted = acceptance(steps);
    if (accepted > 0.9 && acceptance(1) > 0.92) steps = 1;
    while (accepted < kEnough && accepted > 0.3 && steps < 4) accepted = acceptance(++steps);
    if (accepted < kEnough) return false;
    advance_all(turn(steps), length_);
    const auto sticks = [](const Chain& chain) {
      return chain.divergences > 0 || chain.longest_stay > kLongestStay;
    };
    return std::ranges::none_of(chains_, sticks) &&
           judge(std::max(request_.least_effective, double(length_ * chains_.size()) / 4));
  }

  void adapt(Tuning& tuning, std::size_t draws) {
    advance_all(tuning, draws);
    double sum = 0;
    for (const Chain& chain : chains_) sum += std::log(chain.step);
    tuning.step = std::exp(sum / double(chains_.size()));
  }

  /// To the last run's draws.
  void refit_normal() {
    Vector draws = pooled();
    const auto [lower, mean] = moments_of(draws, size_);
    if (lower.empty()) return;
    const Vector inverse = invert_lower(lower);
    for (Chain& chain : chains_) {
      add_scaled(-1, mean, chain.point.data());
      chain.point = product(inverse, chain.point);
    }
    gaussian_.transform(mean, lower);
  }

  [[nodiscard]] Vector pooled() const {
    Vector draws;
    for (const Chain& chain : chains_)
      draws.insert(draws.end(), chain.draws.begin(), chain.draws.end());
    return draws;
  }

  /// Each longer run keeps fewer of its draws.
  bool sample_until_mixed(const Tuning& tuning, bool last) {
    for (std::size_t thin = 1; thin <= (last ? kMostThinning : 4);) {
      advance_all(tuning, length_, thin);
      transitions_ = length_ * thin * chains_.size();
      const bool mixed = judge(request_.least_effective);
      if (double(total(&Chain::divergences)) > (last ? kRareDivergences * double(transitions_) : 0))
        return false;
      if (mixed) return true;
      const std::size_t factor = worst_size() < request_.least_effective / 2 ? 4 : 2;
      if (!can_afford(factor)) break;
      thin *= factor;
    }
    return false;
  }

  /// A run that many times as long as the last.
  [[nodiscard]] bool can_afford(std::size_t factor) const {
    return gradients_ + (factor * total(&Chain::gradients)) <
           kMostGradients * length_ * chains_.size();
  }

  [[nodiscard]] double worst_size() const {
    double least = kInfinity;
    for (const Mixing& one : mixing_) least = std::min({least, one.ess_bulk, one.ess_tail});
    return least;
  }

  bool judge(double least_effective) {
    gaussian_.place(pooled(), values_);
    problem_.to_parameters(values_);
    mixing_ = judge_chains(values_, chains_.size(), size_, control_);
    return worst_size() >= least_effective &&
           std::ranges::all_of(mixing_, [](const Mixing& one) { return one.rhat <= kMostRhat; });
  }

  [[nodiscard]] std::string fault() const {
    if (const std::size_t count = total(&Chain::divergences); count > 0) {
      return compose("{} of {} transitions diverged", count, transitions_);
    }
    const auto worst = std::ranges::min_element(
        mixing_, {}, [](const Mixing& one) { return std::min(one.ess_bulk, one.ess_tail); });
    return compose(
        "after {} transitions, {} has an R-hat of {:.3f} and an effective size of {:.0f}",
        transitions_, quote(request_.names[worst - mixing_.begin()]), worst->rhat, worst_size());
  }

  Draws finish() {
    const Evidence evidence =
        bridge(team_, gaussian_, chains_, worst_size(),
               std::clamp<std::size_t>(gradients_ / 16, 256, 8000), request_.seed);
    return {chains_.size(),     std::move(values_),
            std::move(mixing_), total(&Chain::divergences),
            gradients_,         evidence};
  }

  const BayesProblem& problem_;
  Team& team_;
  Gaussian gaussian_;
  const SampleRequest& request_;
  const Control& control_;
  std::size_t size_;
  std::size_t length_ = 0;
  std::vector<Chain> chains_;
  std::size_t gradients_ = 0;
  // Of the last run that was judged:
  std::size_t transitions_ = 0;
  Vector values_;
  std::vector<Mixing> mixing_;
};

}  // namespace

Draws sample_posterior(const BayesProblem& problem, Team& team, Gaussian gaussian,
                       const SampleRequest& request, const Control& control) {
  return Sampler(problem, team, std::move(gaussian), request, control).run();
}

}  // namespace expfam
