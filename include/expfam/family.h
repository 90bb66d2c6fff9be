#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace expfam {

struct Interval {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

/// A mean, and 1 minus it, which a probability near 1 needs to keep its digits.
template <class Number>
struct Mean {
  Number value;
  Number complement;
};

/// What a family states about itself besides its formulas.
struct FamilyFacts {
  enum class Support : std::uint8_t {
    kContinuous,   ///< any value strictly inside `means`
    kCounts,       ///< whole numbers, from the lower end of `means`
    kProportions,  ///< successes over trials; the trials are the precision
  };

  std::string name;
  Support support = Support::kContinuous;
  /// The open interval of valid means.
  Interval means;
  /// Whether the variance has a free scale. If not, there is also a "quasi" version that has one.
  bool has_dispersion = false;
  /// Whether a weight divides the dispersion in the log-likelihood, rather than repeating the row.
  bool weight_is_precision = false;
  /// The links that suit it, the default first.
  std::vector<std::string> links;
  /// The link that makes the linear predictor the natural parameter.
  std::string canonical_link;
};

/// An exponential family, in the form that does not cancel:
///
///     log p(y; mean, precision) = saturated_log_density(y, precision)
///                                 - precision * unit_deviance(y, mean) / 2
///
/// with variance `variance(mean) / precision`. Each call handles `out.size()` points.
class Family {
 public:
  using Means = Mean<const double*>;

  explicit Family(FamilyFacts facts) : facts_(std::move(facts)) {}
  virtual ~Family() = default;

  [[nodiscard]] const FamilyFacts& facts() const { return facts_; }

  virtual void unit_deviance(const double* y, Means means, std::span<double> out) const = 0;
  virtual void variance(Means means, std::span<double> out) const = 0;
  /// The derivative of the variance by the mean.
  virtual void variance_slope(Means means, std::span<double> out) const = 0;
  /// The log-density at y when the mean is y.
  virtual void saturated_log_density(const double* y, const double* precision,
                                     std::span<double> out) const = 0;

 private:
  FamilyFacts facts_;
};

/// Makes a family of formulas on doubles: `Formulas` has `facts()` and a static function for each
/// of `Family`'s virtual ones. See examples/own_family.cc.
template <class Formulas>
class ScalarFamily final : public Family {
 public:
  ScalarFamily() : Family(Formulas::facts()) {}

  void unit_deviance(const double* y, Means means, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = Formulas::unit_deviance(y[i], at(means, i));
    }
  }
  void variance(Means means, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = Formulas::variance(at(means, i));
  }
  void variance_slope(Means means, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = Formulas::variance_slope(at(means, i));
  }
  void saturated_log_density(const double* y, const double* precision,
                             std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = Formulas::saturated_log_density(y[i], precision[i]);
    }
  }

 private:
  static Mean<double> at(Means means, std::size_t i) {
    return {means.value[i], means.complement[i]};
  }
};

/// The built-in families, compiled for the best instruction set of this processor.
std::span<const Family* const> families();

}  // namespace expfam
