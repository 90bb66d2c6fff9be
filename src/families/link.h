#pragma once

#include <span>
#include <string_view>

#include "expfam/deviance.h"

namespace expfam {

/// What a link gives for a linear predictor.
///
/// A mean or complement that would fall below exp(-kDeepest) is held there, and `shortfall` is the
/// logarithm of the factor by which it is too large; `slope` is too large by the same factor. So a
/// row that is far out on the wrong side keeps its true deviance and its true pull on the fit.
template <class Number>
struct Inverse {
  Number mean;
  Number complement;
  Number slope;  ///< d mean / d eta
  Number shortfall;
};

/// The square of exp(-kDeepest) is still a normal double.
inline constexpr double kDeepest = 340;

struct LinkFacts {
  std::string_view name;
  /// The means that it can give.
  Interval means;
  /// Whether eta is a power of the mean, and so carries the response's units.
  bool has_units = false;
};

/// eta = g(mean).
class Link {
 public:
  explicit Link(LinkFacts facts) : facts_(facts) {}
  virtual ~Link() = default;

  [[nodiscard]] const LinkFacts& facts() const { return facts_; }

  [[nodiscard]] virtual double apply(double mean) const = 0;
  virtual void invert(std::span<const double> eta, Inverse<double*> out) const = 0;
  /// The second derivative of the mean by eta, over the first.
  virtual void bend(const double* eta, const double* mean, std::span<double> out) const = 0;

 private:
  LinkFacts facts_;
};

std::span<const Link* const> links();

}  // namespace expfam
