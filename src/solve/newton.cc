#include "solve/newton.h"

#include <algorithm>
#include <cmath>

#include "linalg/products.h"

namespace expfam {
namespace {

using Stop = NewtonSummary::Stop;
using Curvature = NewtonOptions::Curvature;
using Vector = std::vector<double>;

/// A curvature that costs less than this is evaluated at every step.
constexpr double kCheap = 1.5;
/// Beside one that costs more than this, a further step is as good as free.
constexpr double kDear = 30;

/// The last few steps and what they did to the gradient (Nocedal 1980, the two-loop recursion).
class Secants {
 public:
  void clear() { pairs_.clear(); }
  [[nodiscard]] bool empty() const { return pairs_.empty(); }

  void add(double length, const Vector& step, const Vector& old_gradient, const Vector& gradient) {
    constexpr std::size_t kMemory = 12;
    Pair pair{step, gradient, 0, 0};
    for (double& value : pair.step) value *= length;
    add_scaled(-1, old_gradient, pair.change.data());
    pair.product = dot(pair.step, pair.change.data());
    if (!(pair.product > 0)) return;
    if (pairs_.size() == kMemory) pairs_.erase(pairs_.begin());
    pairs_.push_back(std::move(pair));
  }

  void solve(const Objective& objective, Vector& v) {
    for (std::size_t k = pairs_.size(); k-- > 0;) {
      Pair& pair = pairs_[k];
      pair.share = dot(pair.step, v.data()) / pair.product;
      add_scaled(-pair.share, pair.change, v.data());
    }
    objective.solve(v);
    for (const Pair& pair : pairs_) {
      add_scaled(pair.share - (dot(pair.change, v.data()) / pair.product), pair.step, v.data());
    }
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product;
    double share;
  };
  std::vector<Pair> pairs_;
};

class Minimiser {
 public:
  Minimiser(Objective& objective, Vector& point, const NewtonOptions& options)
      : objective_(objective),
        options_(options),
        point_(point),
        gradient_(point.size()),
        trial_(point.size()),
        trial_gradient_(point.size()) {}

  NewtonSummary run() {
    summary_.stop = iterate();
    return std::move(summary_);
  }

 private:
  Stop iterate() {
    fresh_ = !options_.has_curvature;
    value_ = objective_.evaluate(point_, fresh_, gradient_);
    if (!std::isfinite(value_)) return Stop::kBadStart;
    for (;; ++summary_.iterations) {
      if (fresh_ && !objective_.factorise()) return Stop::kSingular;
      const Verdict verdict = choose_step();
      const bool current = fresh_ || options_.curvature == Curvature::kConstant;
      if (verdict.distance <= 1 && (current || !options_.needs_final_curvature)) {
        return Stop::kConverged;
      }
      if (verdict.drifting && current) return Stop::kDrifting;
      if (summary_.iterations >= options_.max_iterations) return Stop::kIterationLimit;
      if (blocked_ >= options_.max_blocked) return Stop::kBlocked;

      const bool wanted = wants_curvature(verdict);
      const bool moved = (current || !verdict.far) && search_line(wanted);
      if (!moved && current && !corrected_) return Stop::kStalled;
      if (!moved) {
        secants_.clear();
        corrected_ = false;
      }
      if (!moved || (wanted && !fresh_)) {
        fresh_ = true;
        value_ = objective_.evaluate(point_, true, gradient_);
      }
    }
  }

  Verdict choose_step() {
    Vector& step = summary_.step;
    step = gradient_;
    for (double& value : step) value = -value;
    secants_.solve(objective_, step);
    if (!(dot(gradient_, step.data()) < 0) && !secants_.empty()) {  // rounding has ruined them
      secants_.clear();
      return choose_step();
    }
    const double previous = summary_.decrement;
    summary_.decrement = std::max(0.0, -dot(gradient_, step.data()));
    rate_ = previous > 0 ? std::sqrt(summary_.decrement / previous) : 0;
    return objective_.judge(step, summary_.decrement);
  }

  /// Whether the next evaluation should bring a new curvature. The last step's rate of convergence
  /// is taken as that of further steps on the present one.
  [[nodiscard]] bool wants_curvature(const Verdict& verdict) const {
    constexpr double kSlowest = 0.6;
    if (options_.curvature == Curvature::kConstant) return false;
    if (options_.curvature_cost < kCheap || verdict.drifting || verdict.far) return true;
    // A very costly curvature is not given up for a few slow steps, nor renewed on a near miss.
    const bool dear = options_.curvature_cost > kDear;
    if (verdict.distance <= (dear ? 0.1 : 1)) return true;
    if (rate_ > kSlowest) return double(stale_steps_) > (options_.curvature_cost - kDear) / 4;
    if (rate_ == 0) return false;
    // A fresh Hessian converges quadratically, so its first step does better than the last.
    const double next_rate = fresh_ && options_.curvature == Curvature::kExact ? rate_ / 2 : rate_;
    // Rates vary from step to step, and a costly curvature that comes one step early comes twice.
    const double caution = options_.curvature_cost > 5 ? 2 : 1;
    const double steps_left = std::log(verdict.distance * caution) / -std::log(next_rate);
    if (steps_left <= 1) return options_.needs_final_curvature && !dear;
    // A fresh stand-in still converges only linearly, and so saves about half of those steps.
    const bool halves = options_.curvature == Curvature::kApproximate && rate_ < 0.1;
    return steps_left > (halves ? 2 : 1) * (options_.curvature_cost + 2);
  }

  /// Backtracks until the value falls enough. Where that fall is lost in the value's rounding, the
  /// slope decides instead (the approximate Wolfe condition of Hager and Zhang 2005).
  bool search_line(bool with_curvature) {
    constexpr double kEnoughFall = 0.05;
    constexpr double kValueNoise = 1e-7;
    constexpr int kMostTrials = 60;
    const Vector& step = summary_.step;
    const double decrement = summary_.decrement;
    bool left_domain = false;
    double length = 1;
    for (int trial = 0; trial < kMostTrials; ++trial) {
      trial_ = point_;
      add_scaled(length, step, trial_.data());
      if (trial > 0 && trial_ == point_) return false;
      // A trial that may well be refused is not worth a costly curvature.
      const bool curved =
          with_curvature && ((trial == 0 && last_length_ == 1) || options_.curvature_cost < kCheap);
      const double value = objective_.evaluate(trial_, curved, trial_gradient_);
      if (!std::isfinite(value)) {
        left_domain = true;
        length *= trial < 8 ? 0.3 : 1e-3;
        continue;
      }
      const bool fell = value < value_ - (kEnoughFall * length * decrement);
      const bool level = length * decrement <= kValueNoise * std::abs(value_) &&
                         value <= value_ + (kValueNoise * std::abs(value_)) &&
                         dot(trial_gradient_, step.data()) <= 0.8 * decrement;
      if (fell || level) {
        blocked_ += left_domain ? 1 : 0;
        accept(length, value, curved, with_curvature);
        return true;
      }
      const double parabola = 0.5 * length * decrement / (value - value_ + (length * decrement));
      length *= parabola > 0.1 ? std::min(parabola, 0.5) : 0.1;
    }
    return false;
  }

  void accept(double length, double value, bool curved, bool renewing) {
    // Secants from far away describe another function, so a new curvature replaces them, unless it
    // is only a stand-in and they are what corrects it.
    const bool near = options_.curvature == Curvature::kApproximate && is_quadratic(length, value);
    corrected_ = options_.curvature != Curvature::kConstant && (!renewing || near);
    if (corrected_) {
      secants_.add(length, summary_.step, gradient_, trial_gradient_);
    } else {
      secants_.clear();
    }
    point_.swap(trial_);
    gradient_.swap(trial_gradient_);
    value_ = value;
    fresh_ = curved;
    stale_steps_ = renewing ? 0 : stale_steps_ + 1;
    last_length_ = length;
  }

  /// Whether the fall along the step agrees with the mean of the slopes at its ends.
  [[nodiscard]] bool is_quadratic(double length, double value) const {
    const double end_slope = dot(trial_gradient_, summary_.step.data());
    const double expected = 0.5 * length * (summary_.decrement - end_slope);
    return std::abs(value_ - value - expected) <=
           (0.02 * length * summary_.decrement) + (1e-11 * std::abs(value));
  }

  Objective& objective_;
  const NewtonOptions& options_;
  Vector& point_;
  Vector gradient_;
  Vector trial_;
  Vector trial_gradient_;
  Secants secants_;
  NewtonSummary summary_;
  double value_ = 0;
  double rate_ = 0;
  double last_length_ = 1;
  int blocked_ = 0;
  int stale_steps_ = 0;
  bool fresh_ = false;      // the curvature is that of `point_`
  bool corrected_ = false;  // secants went into the step
};

}  // namespace

NewtonSummary minimise(Objective& objective, Vector& point, const NewtonOptions& options) {
  return Minimiser(objective, point, options).run();
}

}  // namespace expfam
