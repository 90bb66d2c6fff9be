#pragma once

// A model sees its rows only by asking a source for sums over them. Requests and sums are plain
// values, so a source may hold the rows in memory, stream them, or ask other machines.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "design/basis.h"
#include "linalg/cholesky.h"
#include "models/glm/families/tweedie.h"
#include "models/glm/likelihood.h"

namespace expfam {

/// Rows to leave out because they seem to be separated: those whose response is at an edge, and
/// whose linear predictor one of the pushes moves towards that edge by more than its threshold.
struct SetAside {
  struct Push {
    std::vector<double> direction;  ///< in the design's own columns
    double threshold;
  };

  /// The two edges. A response beyond one could not be fitted exactly.
  Interval responses;
  /// The way, -1 or 1, that the linear predictor runs off to reach each edge; 0 if it need not.
  int lower_way = 0;
  int upper_way = 0;
  std::vector<Push> pushes;

  [[nodiscard]] int way(double response) const {
    if (response == responses.lower) return lower_way;
    return response == responses.upper ? upper_way : 0;
  }
};

struct PassRequest {
  Basis basis;
  /// Those of the basis. In a pass without a basis or information, there may be several points.
  std::vector<double> parameters;
  double shape = 0;
  /// If not empty, one for each point instead.
  std::vector<double> shapes;
  /// If given, the deviance is the sum of squares by which the first linear predictor misses it.
  std::optional<Interval> aim;
  /// See `LikelihoodTile`.
  bool about_response = false;
  Information information = Information::kNone;
  /// Allows the information of a wide design to be formed in single precision.
  bool single_precision = false;
  Barrier barrier;
  SetAside set_aside;
  Detail detail = Detail::kAll;
  bool with_score = true;
  /// See `ByShape` and `Residuals`.
  bool by_shape = false;
  bool residuals = false;
};

/// The parts for the information keep their old values when it is not requested.
struct PassSums {
  /// For the first point.
  RowTotals totals;
  /// For each point.
  std::vector<RowTotals> points;
  /// In the order of the parameters.
  std::vector<double> score;
  /// X'WX.
  BlockGram information;
  /// The information of each coefficient with the shape's logarithm.
  std::vector<double> shape_cross;
  /// The relative error of `information`, as measured, if it is in single precision; else 0.
  double rounding = 0;
  /// Each column's largest |x|.
  std::vector<double> magnitudes;
};

/// The design's columns under some weights, whose sum is the variance's divisor.
struct Spread {
  double weight;
  std::vector<double> mean;
  /// Exactly 0 for a constant column.
  std::vector<double> variance;
};

/// Weights here are prior weights times frequencies times trials.
struct ResponseSums {
  void add(const ResponseSums& more);
  double rows = 0;
  /// Rows of positive weight, each counted by its frequency.
  double observations = 0;
  /// The same, by what multiplies a row's log-density.
  double multiplicity = 0;
  double weight = 0;
  double weighted_response = 0;
  double weighted_size = 0;
  double weighted_offset = 0;
  Interval range{kInfinity, -kInfinity};
  /// Whether a count, or a number of successes or trials, is not whole.
  bool fractional = false;
  double weighted_square = 0;
  /// With a factor for each row's place, so that other rows give another sum.
  double checksum = 0;
  /// The weighted sum of the offsets' exponentials, if the model's rates are per unit of those.
  double exposure = 0;
  /// The weight of each class, if the response has classes.
  std::vector<double> classes = {};
};

struct DensityRequest {
  /// That of a row of weight 1.
  double precision;
  double common_mean;
  double shape;
  bool with_sizes;
  /// Whether a row's mean is the common one times its offset's exponential.
  bool exposed;

  bool operator==(const DensityRequest&) const = default;
};

struct DensitySums {
  void add(const DensitySums& more);
  /// The log-likelihood if every mean were its response.
  double saturated = 0;
  /// The deviance if every mean were the common one.
  double common_deviance = 0;
  TweedieSizes sizes;
};

/// Asks for the rows set aside, each signed by its way and projected on `coordinates`.
struct ExtremesRequest {
  SetAside set_aside;
  std::vector<SparseVector> coordinates;
  /// The rows wanted are those with the least product with this, once scaled to length 1.
  std::vector<double> direction;
  std::size_t limit;
};

struct Extremes {
  /// Distinct, of length 1, the least product first.
  std::vector<SparseVector> rows;
  /// The least product of any row beyond the limit.
  double next_product = kInfinity;
  /// How many rows are set aside, and how many of them project to zero.
  std::size_t count = 0;
  std::size_t unmoved = 0;
};

/// A row is turned into z, its products with some axes whose outer products sum to the inverse
/// information.
struct InfluenceRequest {
  enum class Kind : std::uint8_t { kRows, kClusters, kFirth, kResiduals };

  PassRequest pass;
  /// With `pass.by_shape`, each ends in its part for the shape's logarithm.
  std::vector<std::vector<double>> axes;
  Kind kind;
  /// How many times a row's squared score is divided by 1 less its leverage.
  int inflations = 0;
  /// Whether a residual is that of the row's own class, which is 1 less its probability.
  bool own_class = false;
};

/// Above this, a row is fitted by a coefficient of its own.
inline constexpr double kWholeLeverage = 1 - 1e-5;

/// A number for each row, which stands for one of its repeats.
struct RowLists {
  std::vector<double> mean;
  std::vector<double> response;
  std::vector<double> pearson;
  std::vector<double> deviance;
  std::vector<double> leverage;
  /// The squared length of its score times z.
  std::vector<double> pull;
};

struct InfluenceSums {
  /// The lower triangle of the sum of the outer products of score times z, by row or by cluster.
  Matrix meat;
  /// What Firth's method adds to the score.
  std::vector<double> adjustment;
  /// Those whose leverage is 1.
  std::size_t exact_rows = 0;
  /// Those whose leverages sum to at least 1.
  std::size_t heavy_clusters = 0;
  RowLists rows = {};
};

struct SourceShape {
  std::size_t rows = 0;
  /// The design's, times the linear predictors.
  std::size_t columns = 0;
  /// If so, it is the first column of each linear predictor.
  bool intercept = false;
  bool has_offset = false;
  /// The columns that few rows may touch: those of factors, and sparse ones.
  std::vector<char> thin;
  /// Those that hold only 0 and 1 by their nature, if there is one linear predictor.
  std::vector<char> indicators;
  /// Rough processor cycles for a pass without the information, and for one with it, factorised.
  double gradient_cost = 0;
  double information_cost = 0;
  /// If every pass is costly, those of the subsample that it holds in memory; else 0.
  std::size_t held_rows = 0;
};

class RowSource {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual const SourceShape& shape() const = 0;

  virtual void sum(const PassRequest& request, PassSums& sums) = 0;
  /// Under the rows' weights; or, if information is requested, under that of each linear predictor.
  virtual std::vector<Spread> sum_spread(const PassRequest& request) = 0;
  virtual ResponseSums sum_response() = 0;
  virtual DensitySums sum_density(const DensityRequest& request) = 0;
  /// A source whose passes are costly may answer that in the next one.
  virtual void foresee(const DensityRequest& /*request*/) {}
  virtual InfluenceSums sum_influence(const InfluenceRequest& request) = 0;
  virtual Extremes find_extremes(const ExtremesRequest& request) = 0;

  /// About one in `every` of the rows, from all parts of the data. It must not outlive this source.
  [[nodiscard]] virtual std::unique_ptr<RowSource> subsample(std::size_t every) const = 0;
  /// Likewise the same rows, with these of the design's columns, which must rise.
  [[nodiscard]] virtual std::unique_ptr<RowSource> with_columns(
      std::span<const std::size_t> columns) const = 0;
  /// Likewise the rows of one fold, or all others. The rest have no weight.
  [[nodiscard]] virtual std::unique_ptr<RowSource> fold(std::size_t index, bool inside,
                                                        const Control& control) const = 0;

  [[nodiscard]] std::unique_ptr<RowSource> without_predictors() const {
    return with_columns(std::vector<std::size_t>(shape().intercept ? 1 : 0));
  }
};

}  // namespace expfam
