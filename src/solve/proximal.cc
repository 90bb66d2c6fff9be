#include "solve/proximal.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "linalg/products.h"

namespace expfam {

void ProximalNewton::renew(std::span<const double> point) {
  function_.curve(point, model_.base);
  model_.forget();
  age_ = 0;
}

double ProximalNewton::minimise(std::vector<double>& point, const NetPenalty& penalty,
                                double tolerance) {
  constexpr int kMostSteps = 2000;
  constexpr double kLeastBudget = 3e5;
  /// Where rounding stops the descent, a promise this small still counts as converged.
  constexpr double kRounding = 1e-11;
  gradient_.resize(point.size());
  trial_gradient_.resize(point.size());
  value_ = function_.evaluate(point, gradient_);
  if (!std::isfinite(value_)) return kInfinity;
  const auto worth_renewing = [this](double thrift) {
    return age_ * function_.gradient_cost >= thrift * function_.curvature_cost;
  };
  if (model_.base.diagonal.empty() || worth_renewing(8)) renew(point);
  const double penalty_now = penalty.rise(std::vector<double>(point.size()), point.data());

  for (int steps = 0; steps < kMostSteps; ++steps, ++iterations_) {
    const double scale = function_.scale() + penalty_now;
    // Many steps show that the model is ill-conditioned, and worth more effort.
    model_.minimise(
        point, gradient_, penalty,
        {std::max(function_.gradient_cost, kLeastBudget) * std::max(1.0, steps * steps / 25.0),
         1e-3 * tolerance * scale},
        next_, expected_);
    step_ = next_;
    add_scaled(-1, point, step_.data());
    const double slope = dot(gradient_, step_.data());
    const double promise = -slope - penalty.rise(point, next_.data());
    if (std::abs(promise) <= (tolerance * scale) + function_.resolution()) {
      point = next_;
      drop_traces(point, penalty, scale);
      return value_ + slope + (dot(step_, expected_.data()) / 2);
    }
    const bool fresh = age_ == 0 && model_.secants() == 0;
    const double length = promise > 0 ? search_line(point, penalty, promise) : 0;
    if (length == 0 && std::abs(promise) <= kRounding * scale) return value_;
    if (length == 0 && fresh) break;
    if (length == 0 || (length < 1 && !fresh && model_.base.full.rows() > 0) ||
        (model_.out_of_room() && worth_renewing(steps > 30 ? 0 : 1))) {
      renew(point);
    } else if (model_.out_of_room()) {
      model_.forget();
    }
  }
  return kNaN;
}

// Of two equal columns, rounding may leave one with a trace of the other's coefficient.
void ProximalNewton::drop_traces(std::span<double> point, const NetPenalty& penalty,
                                 double scale) const {
  constexpr double kTrace = 1e-18;
  for (std::size_t j = 0; j < point.size() && penalty.square == 0; ++j) {
    const double pull = model_.base.diagonal[j] * std::abs(point[j]);
    if (penalty.free[j] == 0 && pull < 1e-6 * penalty.absolute &&
        pull * std::abs(point[j]) < kTrace * scale)
      point[j] = 0;
  }
}

double ProximalNewton::search_line(std::vector<double>& point, const NetPenalty& penalty,
                                   double promise) {
  constexpr double kEnoughFall = 0.05;
  constexpr double kValueNoise = 1e-9;
  const double noise = (kValueNoise * std::max(std::abs(value_), function_.scale())) +
                       std::sqrt(function_.resolution() * function_.scale());
  trial_ = next_;
  for (double length = 1; length > 1e-15 && trial_ != point;) {
    const double value = function_.evaluate(trial_, trial_gradient_);
    ++age_;
    const double rise = value - value_ + penalty.rise(point, trial_.data());
    const double bend = dot(trial_gradient_, step_.data()) - dot(gradient_, step_.data());
    // Where the fall is lost in the value's rounding, the slopes decide.

    const bool level = length * promise <= noise && rise <= noise;
    if (std::isfinite(value) &&
        (level ? bend <= 1.8 * promise : rise < -kEnoughFall * length * promise)) {
      gradient_.swap(trial_gradient_);
      for (std::size_t j = 0; j < point.size(); ++j)
        trial_gradient_[j] = (gradient_[j] - trial_gradient_[j]) / length;
      if (!model_.out_of_room()) model_.correct(step_, trial_gradient_, expected_);
      point.swap(trial_);
      value_ = value;
      return length;
    }
    length *= std::isfinite(value) && bend > 0 ? std::clamp(promise / bend, 0.05, 0.5) : 0.2;
    trial_ = point;
    add_scaled(length, step_, trial_.data());
  }
  return 0;
}

}  // namespace expfam
