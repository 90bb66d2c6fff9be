#pragma once

// A family states its facts once, here, and every algorithm is written over this class. Most
// programs need only distribution.h; for a family of your own, see scalar_family.h.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expfam/deviance.h"
#include "expfam/parameters.h"

namespace expfam {

/// Where the points lie. Densities can be compared only within one space.
enum class Space : std::uint8_t {
  kLine,
  kCircle,
  kIntegers,  ///< whose probabilities follow a smooth curve, with no gaps
  kOutcomes,  ///< 0 to K - 1, whose probabilities follow no curve
  kCounts,    ///< K counts with a given sum
  kSimplex,
  kSphere,
  kVectors,
  kMatrices,  ///< symmetric and positive definite
  kMeanAndPrecision,
  kMeanAndMatrix,
};

/// How a `Summary` measures the spread of a carrier u about its mean m. Each is the mean of a
/// convex function less its value at the mean, in a form that does not cancel.
enum class Gap : std::uint8_t {
  kNone,
  kSquare,      ///< (u - m)^2
  kProducts,    ///< (u - m)(u - m)', a matrix
  kLog,         ///< u/m - 1 - log(u/m)
  kReciprocal,  ///< (u - m)^2 / (u m^2)
};

struct FamilyFacts {
  /// In CamelCase. The family's name is this in lower case.
  std::string title;
  std::vector<Parameter> parameters;
  Space space = Space::kLine;
  bool exponential = true;
  Gap gap = Gap::kNone;
  /// The family that it tends to as its parameters grow, where that often fits the data best.
  std::string limit = {};
  /// Whether `estimate` tries it without being asked to.
  bool ranked = true;

  [[nodiscard]] bool univariate() const { return space <= Space::kOutcomes; }
  [[nodiscard]] bool discrete() const {
    return space >= Space::kIntegers && space <= Space::kCounts;
  }
  /// Whether its functions of points take parameters that vary from point to point.
  [[nodiscard]] bool takes_batches() const {
    return space < Space::kOutcomes || space == Space::kCounts;
  }
};

/// Observed points, one after the other.
struct Sample {
  const double* points = nullptr;
  std::size_t size = 0;
  /// The numbers in a point.
  std::size_t width = 1;
  /// How much each point counts; 1 if null.
  const double* weights = nullptr;

  [[nodiscard]] double weight(std::size_t index) const { return weights ? weights[index] : 1; }
  [[nodiscard]] Sample part(std::size_t first, std::size_t count) const {
    return {points + (first * width), count, width, weights ? weights + first : nullptr};
  }
};

/// Sufficient statistics, in a form that keeps its digits for data far from zero.
struct Summary {
  /// The mean of each of the family's carriers.
  Vector mean;
  /// The mean of each one's `Gap`.
  Vector gap = {};
  double weight = 0;
  /// What rounding took from `mean`.
  Vector residual = {};

  /// Makes this the summary of both sets of points.
  void merge(const Summary& other, Gap kind);
};

/// Names the random numbers of a run of draws. Runs that share no draw's index, counted from
/// `first`, or that differ in the part, are independent.
struct Stream {
  std::uint64_t seed = 0;
  std::uint64_t first = 0;
  std::uint32_t part = 0;

  /// Other numbers for the same draws.
  [[nodiscard]] Stream skip(std::size_t parts) const {
    return {seed, first, static_cast<std::uint32_t>(part + parts)};
  }
};

/// For each point one of its two tails, as factor * exp(log_part). It may be close to 1 only if the
/// factor is exactly 1.
struct Tails {
  std::span<double> log_part;
  double* factor;
  /// 1 for P(X > x), and 0 for P(X <= x).
  double* upper;
};

enum class Moment : std::uint8_t { kMean, kVariance, kEntropy };

/// Only `log_density` must be stated, and by an exponential family the four functions of
///
///     log p(x) = log_base(x) + natural . statistics(x) - log_partition
///
/// with `from_natural`. The rest has defaults that are derived from these, and that a family
/// replaces to gain speed or digits. A call on points has at most `kBlock` of them.
class Family {
 public:
  static constexpr std::size_t kBlock = 256;

  explicit Family(FamilyFacts facts);
  virtual ~Family() = default;

  [[nodiscard]] const FamilyFacts& facts() const { return facts_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Refuses what the parameters' domains alone allow, and appends the family's own entries. A
  /// family that takes batches has neither.
  virtual void prepare(Values& /*values*/) const {}

  // Any family. A univariate one is never asked about a point outside its support, but x may be
  // NaN.

  virtual void log_density(const Parameters& p, const double* x, std::span<double> out) const = 0;
  virtual void draw(const Parameters& p, Stream stream, std::span<double> out) const;
  /// For a univariate family, of each point's member. The variance of a vector is a matrix; that of
  /// a matrix is entry by entry.
  virtual void moment(Moment which, const Parameters& p, std::span<double> out) const;
  /// Members from which to search for an estimate; several, if the likelihood may have several
  /// peaks.
  [[nodiscard]] virtual std::vector<Values> starts(const Sample& /*sample*/,
                                                   const Values& some) const {
    return {some};
  }
  /// Null if it does not serve for regression.
  [[nodiscard]] virtual const DevianceForm* deviance_form() const { return nullptr; }

  // Univariate families.

  virtual void support(const Parameters& p, std::span<double> lower, double* upper) const;
  virtual void tail(const Parameters& p, const double* x, Tails out) const;
  /// The points with these probabilities below them, or else above. False if they are only guesses.
  virtual bool quantile(const Parameters& p, const double* levels, bool above,
                        std::span<double> out) const;

  // Exponential families. Where `values` is changed, it holds some member beforehand, with the
  // parameters that are fixed. A result outside the domains means that there is none.

  /// Each statistic in turn, for all `count` points.
  virtual void statistics(const Parameters& p, const double* x, std::size_t count,
                          Vector& out) const;
  virtual void log_base(const Parameters& p, const double* x, std::span<double> out) const;
  [[nodiscard]] virtual Vector natural(const Parameters& p) const;
  [[nodiscard]] virtual double log_partition(const Parameters& p) const;
  virtual void from_natural(const Vector& natural, Values& values) const;
  /// The mean of the statistics, and their covariance.
  [[nodiscard]] virtual Vector expectation(const Parameters& p) const;
  [[nodiscard]] virtual Vector fisher(const Parameters& p) const;

  /// Functions of a point whose means and gaps give the statistics' means; by default, those.
  virtual void carriers(const Parameters& p, const double* x, std::size_t count, Vector& out) const;
  /// Of any number of points.
  [[nodiscard]] virtual Summary summarise(const Parameters& p, const Sample& sample) const;
  /// The summary of points whose statistics have this mean.
  [[nodiscard]] virtual Summary centre(const Parameters& p, const Vector& expectation) const;
  /// The member that is likeliest for such points; false if it must be searched for. It may change
  /// parameters that are `held`, which are then restored, and a search does the rest.
  virtual bool match(const Summary& summary, const std::vector<bool>& held, Values& values) const;
  /// The variance of each parameter's estimate, times the number of points. Empty if it must be
  /// derived from `divergence`.
  [[nodiscard]] virtual Values sampling_variance(const Parameters& p,
                                                 const std::vector<bool>& held) const;

  // Two members with the same fixed parameters. NaN means that this way gives no accurate answer.

  /// KL(p || q).
  [[nodiscard]] virtual double divergence(const Parameters& p, const Parameters& q) const;
  /// log of the integral of p^alpha q^(1 - alpha).
  [[nodiscard]] virtual double log_overlap(const Parameters& p, const Parameters& q,
                                           double alpha) const;
  [[nodiscard]] virtual double total_variation(const Parameters& p, const Parameters& q) const;

 private:
  FamilyFacts facts_;
  std::string name_;
};

/// The built-in families, compiled for the best instruction set of this processor.
std::span<const Family* const> families();

/// In any letter case.
const Family& find_family(std::string_view name);

}  // namespace expfam
