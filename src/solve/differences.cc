#include "solve/differences.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "linalg/square.h"

namespace expfam {
namespace {

using Move = std::vector<double>;

/// The second difference along each axis. With Richardson's extrapolation, truncation and rounding
/// then each cost the curvature about 1e-10.
constexpr double kBend = 4e-6;
constexpr int kMostIterations = 100;
/// The longest step in a logarithm.
constexpr double kLongestStep = 2;
/// A step that gains more than this was far from the minimum.
constexpr double kFarGain = 0.5;

Move combination(double a, const Move& x, double b, const Move& y) {
  Move sum(x.size());
  for (std::size_t k = 0; k < x.size(); ++k) sum[k] = (a * x[k]) + (b * y[k]);
  return sum;
}

class Stencil {
 public:
  Stencil(Landscape& landscape, bool at_zero)
      : landscape_(landscape),
        units_(landscape.units()),
        size_(units_.size()),
        at_zero_(at_zero),
        widest_(at_zero ? 0.004 : 0.02),
        value_(at_zero ? 0 : landscape.value(Move(size_))),
        cancelling_(landscape.cancelling_size()) {
    for (std::size_t k = 0; k < size_; ++k) moves_.push_back(first_move(k));
  }

  std::vector<PrincipalAxis> run() {
    bool fine = at_zero_;
    double last_distance = kInfinity;
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      cancelling_ = landscape_.cancelling_size();
      if (!measure(fine)) {
        for (Move& move : moves_) move = fitted(move, 0.1);
        continue;
      }
      std::vector<PrincipalAxis> axes = principal_axes();
      Move step(size_);
      double distance = 0;  // in widths of the stencil, beyond what rounding explains
      bool settled = true;
      bool flat = false;
      for (std::size_t k = 0; k < size_; ++k) {
        const auto& [move, curvature] = axes[k];
        const double bend = std::max(std::abs(curvature), noise() + 1e-300);
        step = combination(1, step, -slopes_[k] / bend, move);
        distance = std::max(distance, (std::abs(slopes_[k]) - noise()) / bend);
        const double stretch = std::min({std::sqrt(target() / bend), 1e3, widest_ / span(move)});
        settled = settled && stretch < 5 && stretch > 0.2;
        flat = flat || !(curvature > 1e3 * noise());
        moves_[k] = fitted(move, stretch);
      }
      flat = flat || target() > 0.1;
      if (settled && flat && (at_zero_ || distance < 1 || gain_ < 1e3 * noise())) return {};
      // A parameter's own rounding can keep the steps from shrinking further.
      const bool arrived = distance < 1e-5 || (distance < 0.03 && distance > last_distance / 2);
      last_distance = fine ? distance : kInfinity;
      if (settled && fine && (at_zero_ || arrived)) {
        if (!at_zero_ && distance > 1e-8) landscape_.advance(step);
        return axes;
      }
      if (at_zero_) continue;
      fine = settled && distance < 0.5;
      take(step, fine);
    }
    return {};
  }

 private:
  [[nodiscard]] double noise() const {
    return at_zero_ ? 0 : 4 * kEpsilon * (1 + std::abs(value_) + cancelling_);
  }
  /// A function with more rounding needs a wider stencil.
  [[nodiscard]] double target() const { return std::max(kBend, 1e5 * noise()); }

  /// The largest change in a logarithm.
  [[nodiscard]] double span(const Move& move) const {
    double largest = 0;
    for (std::size_t k = 0; k < size_; ++k) {
      if (std::isnan(units_[k])) largest = std::max(largest, std::abs(move[k]));
    }
    return largest;
  }

  [[nodiscard]] Move fitted(const Move& move, double stretch) const {
    Move result = combination(stretch, move, 0, move);
    landscape_.snap(result);
    return result;
  }

  /// The first and the second difference.
  std::pair<double, double> differences(const Move& move, double times) {
    const double ahead = landscape_.value(combination(times, move, 0, move));
    const double behind = landscape_.value(combination(-times, move, 0, move));
    return {(ahead - behind) / (2 * times),
            ((ahead - value_) + (behind - value_)) / (times * times)};
  }

  Move first_move(std::size_t k) {
    Move move(size_);
    move[k] = std::sqrt(kBend) * (std::isnan(units_[k]) ? 1 : units_[k]);
    for (int attempt = 0; attempt < kMostIterations; ++attempt) {
      const double bend = std::abs(differences(move, 1).second);
      const double stretch = std::isfinite(bend) ? std::clamp(std::sqrt(target() / bend), 1e-4,
                                                              std::min(1e4, widest_ / span(move)))
                                                 : 1e-2;
      move[k] *= stretch;
      if (stretch > 0.03 && stretch < 30) break;
    }
    return fitted(move, 1);
  }

  /// The slopes and curvatures along the moves. False if one left the domain.
  bool measure(bool fine) {
    const auto along = [&](const Move& move) {
      const auto near = differences(move, 1);
      if (!fine) return near;
      const auto far = differences(move, 2);
      return std::pair(((4 * near.first) - far.first) / 3, ((4 * near.second) - far.second) / 3);
    };
    slopes_.resize(size_);
    hessian_.resize(size_ * size_);
    for (std::size_t i = 0; i < size_; ++i) {
      std::tie(slopes_[i], hessian_[(i * size_) + i]) = along(moves_[i]);
      for (std::size_t j = 0; j < i; ++j) {
        const double both = along(combination(1, moves_[i], 1, moves_[j])).second;
        hessian_[(i * size_) + j] = hessian_[(j * size_) + i] =
            (both - hessian_[(i * size_) + i] - hessian_[(j * size_) + j]) / 2;
      }
    }
    return std::ranges::all_of(hessian_, [](double entry) { return std::isfinite(entry); });
  }

  /// Also turns the slopes to those axes.
  std::vector<PrincipalAxis> principal_axes() {
    const std::vector<double> turn = diagonalise(hessian_);
    slopes_ = product(turn, slopes_);
    std::vector<PrincipalAxis> axes;
    for (std::size_t k = 0; k < size_; ++k) {
      Move move(size_);
      for (std::size_t j = 0; j < size_; ++j)
        move = combination(1, move, turn[(k * size_) + j], moves_[j]);
      axes.push_back({std::move(move), hessian_[(k * size_) + k]});
    }
    return axes;
  }

  /// A `safe` step is so short that the function's rounding could hide its gain.
  void take(const Move& step, bool safe) {
    gain_ = 0;
    double length = std::min(1.0, kLongestStep / span(step));
    for (int attempt = 0; attempt < 40; ++attempt, length /= 3) {
      const Move move = combination(length, step, 0, step);
      const double value = landscape_.value(move);
      if (!std::isfinite(value) || !(value < value_ || safe)) continue;
      landscape_.advance(move);
      gain_ = value_ - value;
      value_ = value;
      if (gain_ > kFarGain && attempt == 0) hurry(move);
      return;
    }
  }

  /// Far from the minimum, on a slope like exp(u), Newton's steps stay at a length of 1.
  void hurry(const Move& move) {
    for (double times = 1; times < 300; times *= 2) {
      const Move further = combination(times, move, 0, move);
      const double value = landscape_.value(further);
      if (!(value < value_ - kFarGain) || std::isinf(value)) return;
      landscape_.advance(further);
      value_ = value;
    }
  }

  Landscape& landscape_;
  std::vector<double> units_;
  std::size_t size_;
  bool at_zero_;
  double widest_;  // move of a logarithm
  double value_;
  double cancelling_;
  double gain_ = kInfinity;  // of the last step
  std::vector<Move> moves_;
  std::vector<double> slopes_;
  std::vector<double> hessian_;
};

}  // namespace

std::vector<PrincipalAxis> descend(Landscape& landscape) { return Stencil(landscape, false).run(); }

std::vector<PrincipalAxis> axes_at_zero(Landscape& landscape) {
  return Stencil(landscape, true).run();
}

}  // namespace expfam
