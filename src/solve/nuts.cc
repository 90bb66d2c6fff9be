#include "solve/nuts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <coroutine>
#include <deque>
#include <utility>

#include "base/constants.h"
#include "base/logs.h"
#include "base/parallel.h"
#include "linalg/products.h"
#include "simd/random.h"

namespace expfam {
namespace {

/// An error in the energy beyond this is a divergence.
constexpr double kDivergence = 1000;
/// With longer steps, a doubling could pass over the half turn unseen.
constexpr double kLongestStep = 0.9;

/// A function that pauses whenever it needs a gradient.
class Pausing {
 public:
  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): the
  // language's
  struct promise_type {
    Pausing get_return_object() {
      return Pausing(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    [[noreturn]] void unhandled_exception() { throw; }
  };
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  explicit Pausing(std::coroutine_handle<> handle) : handle_(handle) {}
  Pausing(Pausing&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Pausing() {
    if (handle_) handle_.destroy();
  }

  /// False once it has ended.
  bool resume() {
    if (!handle_.done()) handle_.resume();
    return !handle_.done();
  }

 private:
  std::coroutine_handle<> handle_;
};

class Supply {
 public:
  Supply(Chain& chain, decltype(&draw_uniform) draw) : chain_(chain), draw_(draw) {}

  double operator()() {
    if (next_ == block_.size()) {
      draw_({chain_.seed, std::exchange(chain_.used, chain_.used + block_.size()), chain_.index}, 0,
            block_);
      next_ = 0;
    }
    return block_[next_++];
  }

 private:
  Chain& chain_;
  decltype(&draw_uniform) draw_;
  std::array<double, 256> block_{};
  std::size_t next_ = block_.size();
};

/// Nesterov's dual averaging, with Hoffman and Gelman's constants.
class StepAdapter {
 public:
  StepAdapter(double step, double aim) : anchor_(std::log(step)), mean_(anchor_), aim_(aim) {}

  double next(double acceptance) {
    ++count_;
    excess_ += (aim_ - acceptance - excess_) / (count_ + 10);
    const double log_step =
        std::min(anchor_ - (std::sqrt(count_) * excess_ / 0.05), std::log(kLongestStep));
    mean_ += (log_step - mean_) * std::pow(count_, -0.75);
    return std::exp(log_step);
  }
  [[nodiscard]] double settled() const { return std::exp(mean_); }

 private:
  double anchor_;
  double mean_;
  double aim_;
  double count_ = 0;
  double excess_ = 0;
};

struct Phase {
  Vector point;
  Vector momentum;
  /// The gradient, less that of the standard normal.
  Vector force;
  double value = 0;

  [[nodiscard]] double energy() const { return (dot(momentum, momentum.data()) / 2) - value; }
};

class Walker {
 public:
  Walker(Chain& chain, const Tuning& tuning)
      : chain_(chain),
        tuning_(tuning),
        size_(chain.point.size()),
        uniform_(chain, draw_uniform),
        normal_(chain, draw_normal),
        current_{chain.point, Vector(size_), Vector(size_)},
        marks_(tuning.depth) {}

  /// While it is paused: what must be evaluated.
  Phase* asking = &current_;
  bool needs_value = true;

  Pausing walk(std::size_t draws, std::size_t thin) {
    chain_ = {chain_.seed, chain_.index, {}, {}, {}, tuning_.step, 0, 0, 0, 0, chain_.used};
    co_await std::suspend_always();
    StepAdapter adapter(tuning_.step, tuning_.aim);
    for (std::size_t count = 1; count <= draws * thin; ++count) {
      begin();
      for (int depth = 0; depth < tuning_.depth && growing_; ++depth) {
        begin_half();
        for (std::size_t leaf = 0; leaf < (std::size_t(1) << depth) && growing_; ++leaf) {
          for (int substep = 1; substep <= tuning_.substeps; ++substep) {
            kick();
            rotate();
            needs_value = substep == tuning_.substeps;
            co_await std::suspend_always();
            kick();
          }
          add_leaf(leaf, depth);
        }
        if (growing_) join_half();
      }
      const double acceptance = leaves_ > 0 ? accepted_ / leaves_ : tuning_.aim;
      chain_.acceptance += acceptance / double(draws * thin);
      if (tuning_.aim > 0) chain_.step = adapter.next(acceptance);
      chain_.longest_stay = std::max(chain_.longest_stay, stay_);
      if (count % thin != 0) continue;
      chain_.draws.insert(chain_.draws.end(), current_.point.begin(), current_.point.end());
      chain_.values.push_back(current_.value);
    }
    chain_.point = current_.point;
    if (tuning_.aim > 0) chain_.step = adapter.settled();
  }

 private:
  void begin() {
    for (double& value : current_.momentum) value = normal_();
    ends_[0] = ends_[1] = current_;
    momenta_ = current_.momentum;
    energy_ = current_.energy();
    log_weight_ = accepted_ = leaves_ = 0;
    growing_ = true;
    ++stay_;
  }

  void begin_half() {
    const bool forward = uniform_() < 0.5;
    asking = &ends_[forward ? 1 : 0];
    sine_ = std::sin(forward ? chain_.step : -chain_.step);
    cosine_ = std::cos(chain_.step);
    half_momenta_.assign(size_, 0.0);
    half_log_weight_ = -kInfinity;
  }

  /// By the tangent of half the angle, with which a constant force is followed exactly.
  void kick() { add_scaled(sine_ / (1 + cosine_), asking->force, asking->momentum.data()); }

  void rotate() {
    ++chain_.gradients;
    auto& [point, momentum, force, value] = *asking;
    for (std::size_t j = 0; j < size_; ++j) {
      const double before = point[j];
      point[j] = (cosine_ * before) + (sine_ * momentum[j]);
      momentum[j] = (cosine_ * momentum[j]) - (sine_ * before);
    }
  }

  void add_leaf(std::size_t leaf, int depth) {
    const double rise = asking->energy() - energy_;
    if (!(rise < kDivergence)) {
      growing_ = false;
      if (tuning_.walls && asking->value == -kInfinity) return;
      ++chain_.divergences;
      ++leaves_;
      return;
    }
    ++leaves_;
    accepted_ += std::exp(-std::max(rise, 0.0));
    half_log_weight_ = leaf == 0 ? -rise : log_sum(half_log_weight_, -rise);
    if (leaf == 0 || uniform_() < std::exp(-rise - half_log_weight_)) candidate_ = *asking;
    // The subtrees that begin here note where; those that end here are checked for a turn.
    for (int level = 1; level <= std::min(depth, std::countr_zero(leaf)); ++level) {
      marks_[level].momentum = asking->momentum;
      marks_[level].before = half_momenta_;
    }
    add_scaled(1, asking->momentum, half_momenta_.data());
    for (int level = 1; level <= std::countr_one(leaf) && growing_; ++level) {
      Mark& mark = marks_[level];
      add_scaled(-1, half_momenta_, mark.before.data());
      growing_ = dot(mark.before, mark.momentum.data()) < 0 &&
                 dot(mark.before, asking->momentum.data()) < 0;
    }
  }

  void join_half() {
    if (uniform_() < std::exp(half_log_weight_ - log_weight_)) {
      std::swap(current_, candidate_);
      stay_ = 0;
    }
    log_weight_ = log_sum(log_weight_, half_log_weight_);
    add_scaled(1, half_momenta_, momenta_.data());
    growing_ =
        dot(momenta_, ends_[0].momentum.data()) > 0 && dot(momenta_, ends_[1].momentum.data()) > 0;
  }

  /// A subtree's first momentum, and the sum of those before it.
  struct Mark {
    Vector momentum;
    Vector before;
  };

  Chain& chain_;
  const Tuning& tuning_;
  std::size_t size_;
  Supply uniform_;
  Supply normal_;
  Phase current_;
  std::size_t stay_ = 0;

  // Of the trajectory:
  std::array<Phase, 2> ends_;
  Vector momenta_;
  double energy_ = 0;
  double log_weight_ = 0;
  double accepted_ = 0;
  double leaves_ = 0;
  bool growing_ = true;

  // Of its new half:
  Phase candidate_;
  Vector half_momenta_;
  double half_log_weight_ = 0;
  double sine_ = 0;
  double cosine_ = 1;
  std::vector<Mark> marks_;
};

}  // namespace

void advance(std::span<Chain> chains, LogDensity& density, const Tuning& tuning, std::size_t draws,
             std::size_t thin, const Control& control) {
  const std::size_t size = chains[0].point.size();
  std::deque<Walker> walkers;
  std::vector<Pausing> walks;
  for (Chain& chain : chains)
    walks.push_back(walkers.emplace_back(chain, tuning).walk(draws, thin));
  std::vector<Phase*> asking;
  Vector points;
  Vector values;
  Vector gradients;
  while (true) {
    asking.clear();
    points.clear();
    bool needs_values = false;
    for (std::size_t k = 0; k < walks.size(); ++k) {
      if (!walks[k].resume()) continue;
      const Phase* phase = asking.emplace_back(walkers[k].asking);
      points.insert(points.end(), phase->point.begin(), phase->point.end());
      needs_values = needs_values || walkers[k].needs_value;
    }
    if (asking.empty()) return;
    check_in(control, {tuning.aim > 0 ? "warming up" : "sampling", chains[0].values.size(), draws});
    values.resize(needs_values ? asking.size() : 0);
    gradients.resize(points.size());
    density.evaluate(points, values, gradients);
    for (std::size_t k = 0; k < asking.size(); ++k) {
      for (std::size_t j = 0; j < size; ++j)
        asking[k]->force[j] = gradients[(k * size) + j] + points[(k * size) + j];
      if (needs_values) asking[k]->value = values[k];
    }
  }
}

}  // namespace expfam
