#pragma once

// The side of a family that regression sees.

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

/// What regression needs to know of a family besides its formulas.
struct DevianceFacts {
  enum class Support : std::uint8_t {
    kContinuous,   ///< any value strictly inside `means`
    kCounts,       ///< whole numbers, from the lower end of `means`
    kProportions,  ///< successes over trials; the trials are the precision
    kAmounts,      ///< any value from the lower end of `means`, which has a mass of its own
    kClasses,      ///< 0, 1, 2, ..., as names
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

/// A family by its mean and precision, as regression takes it:
///
///     log p(y; mean, precision) = saturated_log_density(y, precision)
///                                 - precision * unit_deviance(y, mean) / 2
///
/// with variance `variance(mean) / precision`. Each call handles `out.size()` points.
class DevianceForm {
 public:
  struct Means {
    const double* value;
    const double* complement;
    /// For a family whose variance has a parameter, such as Tweedie's power.
    double shape = 0;
  };

  explicit DevianceForm(DevianceFacts facts) : facts_(std::move(facts)) {}
  virtual ~DevianceForm() = default;

  [[nodiscard]] const DevianceFacts& facts() const { return facts_; }

  virtual void unit_deviance(const double* y, Means means, std::span<double> out) const = 0;
  virtual void variance(Means means, std::span<double> out) const = 0;
  /// The derivative of the variance by the mean.
  virtual void variance_slope(Means means, std::span<double> out) const = 0;
  /// The log-density at y when the mean is y.
  virtual void saturated_log_density(const double* y, const double* precision,
                                     std::span<double> out) const = 0;

 private:
  DevianceFacts facts_;
};

}  // namespace expfam
