#pragma once

// A smooth function plus the elastic net's penalty, by the proximal Newton method (Lee, Sun and
// Saunders 2014). The curvature lasts from one penalty to the next.

#include <span>
#include <vector>

#include "solve/descent.h"

namespace expfam {

class Smooth {
 public:
  virtual ~Smooth() = default;

  /// The value at `point`, infinite outside the domain. Fills `gradient`.
  virtual double evaluate(std::span<const double> point, std::span<double> gradient) = 0;
  virtual void curve(std::span<const double> point, Curvature& curvature) = 0;
  /// The size against which a fall from the point last evaluated is judged.
  [[nodiscard]] virtual double scale() const = 0;

  /// The fall that the rounding of that point alone could promise.
  [[nodiscard]] virtual double resolution() const = 0;

  /// Rough processor cycles for `evaluate` and for `curve`.
  double gradient_cost = 0;
  double curvature_cost = 0;
};

class ProximalNewton {
 public:
  explicit ProximalNewton(Smooth& function) : function_(function) {}

  /// Stops after a step that promises less than `tolerance` times the scale. Returns the smooth
  /// function's value there; infinity if the start is outside its domain; and NaN for no minimum.
  double minimise(std::vector<double>& point, const NetPenalty& penalty, double tolerance);

  /// The steps of all calls.
  [[nodiscard]] int iterations() const { return iterations_; }

 private:
  void renew(std::span<const double> point);
  void drop_traces(std::span<double> point, const NetPenalty& penalty, double scale) const;
  /// Moves `point` towards `next_`, and returns the share of the way that it went.
  double search_line(std::vector<double>& point, const NetPenalty& penalty, double promise);

  Smooth& function_;
  QuadraticModel model_;
  /// Evaluations since the curvature's.
  int age_ = 0;
  int iterations_ = 0;
  double value_ = 0;
  std::vector<double> gradient_;
  std::vector<double> next_;
  std::vector<double> step_;
  std::vector<double> expected_;
  std::vector<double> trial_;
  std::vector<double> trial_gradient_;
};

}  // namespace expfam
