#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expfam/control.h"
#include "expfam/family.h"
#include "expfam/function.h"

namespace expfam {

using Dimensions = std::vector<std::size_t>;

/// A number, a vector, a matrix, or more, with the last index running fastest.
struct Array {
  Array() = default;
  // NOLINTBEGIN(google-explicit-constructor): a parameter is written as its value
  Array(double number) : values{number} {}
  Array(Vector vector) : shape{vector.size()}, values(std::move(vector)) {}
  // NOLINTEND(google-explicit-constructor)
  Array(Dimensions sizes, Vector numbers) : shape(std::move(sizes)), values(std::move(numbers)) {}

  double operator[](std::size_t index) const { return values[index]; }

  Dimensions shape;
  Vector values;
};

/// Without a name, it is for the next parameter in the family's order.
struct Argument {
  std::string name;
  Array value;
};

/// A member of a family. It never changes, copies share it, and any number of threads may use it.
///
/// Parameters with more dimensions than they need make a batch of members, as in NumPy's
/// broadcasting. The batch's shape then leads that of every result.
class Distribution {
 public:
  /// Such as "gamma(2, rate=3)" or "mvnormal([0, 0], [[2, 1], [1, 2]])".
  explicit Distribution(std::string_view spec);
  /// Besides the parameters, `natural`, `expectation` or `logits` may be named. The family must
  /// outlive the distribution.
  Distribution(const Family& family, std::vector<Argument> arguments);

  [[nodiscard]] const Family& family() const;
  [[nodiscard]] std::vector<Argument> parameters() const;
  [[nodiscard]] const Dimensions& batch_shape() const;
  /// The member at that place in the flattened batch.
  [[nodiscard]] Distribution member(std::size_t index) const;
  /// Empty for a number. A (mean, matrix) pair is a matrix whose first row is the mean.
  [[nodiscard]] Dimensions point_shape() const;

  /// Infinite where the integral diverges, and NaN where it has no value.
  [[nodiscard]] Array moment(Moment which, const Control& control = {}) const;
  [[nodiscard]] Array mean() const { return moment(Moment::kMean); }
  [[nodiscard]] Array variance() const { return moment(Moment::kVariance); }
  [[nodiscard]] Array entropy() const { return moment(Moment::kEntropy); }

  /// `x` holds a point or a level for each entry of `out`; a batch needs one for each member.
  void evaluate(Function function, std::span<const double> x, std::span<double> out,
                const Control& control = {}) const;
  [[nodiscard]] double evaluate(Function function, double x) const;
  [[nodiscard]] double logpdf(double x) const { return evaluate(Function::kLogPdf, x); }
  [[nodiscard]] double pdf(double x) const { return evaluate(Function::kPdf, x); }
  [[nodiscard]] double cdf(double x) const { return evaluate(Function::kCdf, x); }
  [[nodiscard]] double sf(double x) const { return evaluate(Function::kSf, x); }
  [[nodiscard]] double logcdf(double x) const { return evaluate(Function::kLogCdf, x); }
  [[nodiscard]] double logsf(double x) const { return evaluate(Function::kLogSf, x); }
  [[nodiscard]] double quantile(double level) const { return evaluate(Function::kQuantile, level); }
  [[nodiscard]] double isf(double level) const { return evaluate(Function::kIsf, level); }

  /// Fills `out` with points; for a batch, with one of each member. The seed and the size settle
  /// them.
  void sample(std::span<double> out, std::uint64_t seed, const Control& control = {}) const;

  // For an exponential family: log p(x) = log_base(x) + natural . statistics(x) - log_partition.

  [[nodiscard]] bool exponential() const;
  [[nodiscard]] Array natural() const;
  [[nodiscard]] Array expectation() const;
  [[nodiscard]] Array log_partition() const;
  [[nodiscard]] Array fisher() const;
  /// A row for each point.
  [[nodiscard]] Array statistics(std::span<const double> x) const;
  [[nodiscard]] Array log_base(std::span<const double> x) const;

  /// The same members, repeated to fill that shape.
  [[nodiscard]] Distribution broadcast_to(const Dimensions& shape) const;
  /// Given that lower <= X <= upper.
  [[nodiscard]] Distribution between(double lower, double upper) const;
  [[nodiscard]] std::optional<Interval> bounds() const;
  /// Of a multivariate normal: those coordinates; and the others, given some.
  [[nodiscard]] Distribution marginal(const std::vector<std::size_t>& kept) const;
  [[nodiscard]] Distribution given(const std::map<std::size_t, double>& known) const;

  /// Exactly this distribution, in a versioned format. Only a built-in family can be read back.
  [[nodiscard]] std::string to_bytes() const;
  static Distribution from_bytes(std::string_view bytes);

  struct State;
  explicit Distribution(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// As the constructor reads it. `digits` 0 keeps them all; any other shortens long lists too.
std::string to_text(const Distribution& distribution, int digits = 0);

}  // namespace expfam
