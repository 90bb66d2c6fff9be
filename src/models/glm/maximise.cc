// Most fits are a start from a subsample and a few steps of Newton's method. If those converge,
// with a well-conditioned information and a last step that hardly moves any row, that is the proof
// that no column is aliased and that the maximum exists (Stiemke's lemma, applied to the residuals
// less that step). Everything else here answers one of the ways in which Newton's method stops
// short.

#include "models/glm/maximise.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/products.h"
#include "models/glm/objective.h"
#include "models/glm/rank.h"
#include "models/glm/separation.h"

namespace expfam {
namespace {

using Stop = NewtonSummary::Stop;
using Vector = std::vector<double>;

/// See `GlmObjective::suspicion`. A sound fit that meets it has a standard error of about 1 in the
/// linear predictor, and costs only a closer look.
constexpr double kSuspicion = 1e-3;
constexpr int kMostRestarts = 80;

class Maximiser {
 public:
  Maximiser(RowSource& rows, const Regression& regression, const ResponseSums& response,
            const MaximiseOptions& options, const Control& control)
      : rows_(rows),
        shape_(rows.shape()),
        regression_(regression),
        response_(response),
        options_(options),
        control_(control),
        objective_(rows, regression, response, control),
        set_aside_(objective_.request.set_aside) {
    const auto way = [](bool reached, double eta) {
      return reached && std::isinf(eta) ? (eta < 0 ? -1 : 1) : 0;
    };
    const bool lower = response.range.lower <= regression.means.lower;
    const bool upper = response.range.upper >= regression.means.upper;
    set_aside_ = {regression.means, way(lower, regression.at_lower),
                  way(upper, regression.at_upper)};
    may_separate_ = set_aside_.lower_way != 0 || set_aside_.upper_way != 0;
    may_touch_edge_ = (lower && set_aside_.lower_way == 0) || (upper && set_aside_.upper_way == 0);
  }

  Maximum run() {
    start();
    climb();
    if (!set_aside_.pushes.empty()) settle_separation();
    return finish();
  }

 private:
  // Starting

  /// A valid linear predictor near that of the mean response.
  [[nodiscard]] double centre() const {
    const Interval means = regression_.means;
    const double size = response_.weighted_size / response_.weight;
    for (const double mean : {response_.weighted_response / response_.weight, size, 0.5}) {
      const double eta = regression_.link->apply(mean);
      if (mean > means.lower && mean < means.upper && std::isfinite(eta)) return eta;
    }
    return regression_.link->apply(means.lower + 1);
  }

  void start_flat() {
    objective_.request.basis.clear();
    point_.assign(shape_.columns, 0.0);
    if (shape_.intercept) {
      point_[0] =
          options_.intercept.value_or(centre() - (response_.weighted_offset / response_.weight));
    }
  }

  void start() {
    start_flat();
    const std::size_t every = subsample_interval();
    if (every <= 1) return;
    const std::unique_ptr<RowSource> rows = rows_.subsample(every);
    Maximiser sample(*rows, regression_, response_, options_, control_);
    sample.objective_.rough = true;
    sample.start();
    if (sample.descend() != Stop::kConverged) return;
    add_scaled(1, sample.last_.step, sample.point_.data());
    // A basis that was found beside aliased columns would hide them from the full fit.
    warm_ = true;
    borrowed_ = std::ranges::count(sample.objective_.omitted, 1) == 0;
    point_ = borrowed_ ? sample.point_ : to_design(sample.objective_.request.basis, sample.point_);
    if (borrowed_) objective_.borrow_curvature(sample.objective_);
  }

  /// A subsample's curvature is off by about sqrt(columns / rows), which is then the rate at which
  /// steps with it converge.
  [[nodiscard]] std::size_t subsample_interval() const {
    constexpr double kLeastCost = 4e6;
    constexpr std::size_t kMostInterval = 12;
    const bool bounded =
        std::isfinite(regression_.etas.lower) || std::isfinite(regression_.etas.upper);
    if (regression_.quadratic() || bounded || shape_.information_cost < kLeastCost) return 1;
    const auto thin = std::size_t(std::ranges::count(shape_.thin, 1));
    const std::size_t wanted = 2000 + (12 * (shape_.columns - thin)) + (100 * thin);
    const std::size_t every = std::min(kMostInterval, shape_.rows / wanted);
    return every >= 4 ? every : 1;
  }

  /// With an offset or without an intercept, the flat start may give invalid means. So start from a
  /// constant linear predictor that stands in for the offset, and withdraw it as the fit allows.
  void find_valid_start() {
    PassRequest& request = objective_.request;
    Vector gradient(shape_.columns);
    const auto is_valid_at = [&](double share) {
      request.offset_scale = 1 - share;
      request.shift = share * centre();
      return std::isfinite(objective_.evaluate(point_, false, gradient));
    };
    std::ranges::fill(point_, 0.0);
    request.barrier = may_touch_edge_ ? 0.1 : 0;
    double share = 1;
    for (int round = 0; round < kMostRestarts && is_valid_at(share); ++round) {
      descend();
      if (is_valid_at(0)) {
        request.barrier = 0;
        return;
      }
      double cut = share / 2;
      while (cut > 1e-9 * share && !is_valid_at(share - cut)) cut /= 2;
      share -= cut;
    }
    throw NoAnswerError(
        compose("found no coefficients that give every row a valid mean with the {} link{}",
                regression_.link->facts().name,
                shape_.has_offset ? "; check that the offset is on the scale of the link"
                                  : "; try another link"));
  }

  // Climbing

  void climb() {
    on_boundary_ = false;
    objective_.suspicion = may_separate_ || may_touch_edge_ ? kSuspicion : 0;
    Stop stop = descend();
    if (stop == Stop::kBadStart) {
      const double suspicion = std::exchange(objective_.suspicion, 0);
      find_valid_start();
      objective_.suspicion = suspicion;
      stop = descend();
    }
    const bool near_edge = objective_.sums().totals.clearance < 1e-6 * objective_.predictor_scale();
    if (may_touch_edge_ && (stop != Stop::kConverged || near_edge)) stop = follow_barrier();
    if (stop != Stop::kConverged) fail(stop);
  }

  /// Newton's method, restarted whenever the columns or the rows have had to change.
  Stop descend() {
    for (int restart = 0; restart < kMostRestarts; ++restart) {
      last_ = minimise(objective_, point_, newton_options());
      iterations_ += last_.iterations;
      borrowed_ = false;
      if (last_.stop == Stop::kBadStart && std::exchange(warm_, false)) {
        start_flat();
      } else if (last_.stop == Stop::kSingular) {
        cure_singularity();
      } else if (last_.stop != Stop::kDrifting) {
        return last_.stop;
      } else if (!set_aside({to_design(objective_.request.basis, last_.step), 0.02})) {
        if (may_touch_edge_ && !barrier_tried_) return Stop::kBlocked;
        objective_.suspicion /= 1000;
      }
      warm_ = false;
    }
    return last_.stop;
  }

  [[nodiscard]] NewtonOptions newton_options() const {
    using Curvature = NewtonOptions::Curvature;
    constexpr double kNegligibleCost = 1e6;
    const bool exact = regression_.canonical() || objective_.request.barrier > 0;
    NewtonOptions options{.curvature = exact ? Curvature::kExact : Curvature::kApproximate,
                          .has_curvature = borrowed_};
    if (regression_.quadratic()) options.curvature = Curvature::kConstant;
    if (shape_.information_cost > kNegligibleCost)
      options.curvature_cost = shape_.information_cost / shape_.gradient_cost;
    if (may_touch_edge_ && !barrier_tried_) options.max_blocked = 4;
    if (objective_.rough) options.max_iterations = 25;
    return options;
  }

  /// First the design is to blame. If it is not, the weights are: some rows are far out.
  void cure_singularity() {
    if (objective_.omitted.empty()) {
      point_ = to_design(objective_.request.basis, point_);
      Rank rank = find_rank(rows_, set_aside_, {}, point_, control_);
      result_.aliased = rank.omitted;
      result_.dependencies = rank.null;
      use(std::move(rank));
      return;
    }
    Vector spread = to_design(objective_.request.basis, point_);
    if (shape_.intercept) spread[0] -= centre();
    const std::vector<WeakColumn> weak = objective_.cholesky().weak();
    if (!set_aside({std::move(spread), 2})) replace_weak(weak, objective_.request.basis, point_);
  }

  void use(Rank rank) {
    rank_ = std::move(rank);
    objective_.request.basis = rank_.basis;
    objective_.omitted = rank_.omitted;
  }

  /// Goes on without the rows that `push` picks. False if there are none, or if that is ruled out.
  bool set_aside(SetAside::Push push) {
    if (!may_separate_ || objective_.suspicion == 0) return false;
    const auto count = [this] { return rows_.find_extremes({set_aside_, {}, {}, 0}).count; };
    set_aside_.pushes.push_back(std::move(push));
    const std::size_t now = count();
    if (now == rows_set_aside_) {
      set_aside_.pushes.pop_back();
      return false;
    }
    point_ = to_design(objective_.request.basis, point_);
    if (rows_set_aside_ == 0) before_setting_aside_ = point_;
    rows_set_aside_ = now;
    use(find_rank(rows_, set_aside_, result_.aliased, point_, control_));
    return true;
  }

  /// An interior-point method, for a maximum that is on or near the edge of the valid means.
  Stop follow_barrier() {
    constexpr double kTouching = 1e-10;
    constexpr double kNegligibleBarrier = 1e-9;
    barrier_tried_ = true;
    double& barrier = objective_.request.barrier;
    double before = kInfinity;
    for (barrier = 0.01; barrier > 1e-24; barrier /= 10) {
      if (const Stop stop = descend(); stop != Stop::kConverged) return stop;
      const double clearance = objective_.sums().totals.clearance;
      on_boundary_ =
          clearance < kTouching * objective_.predictor_scale() && barrier < kNegligibleBarrier;
      if (on_boundary_ || (barrier < kNegligibleBarrier && clearance > 0.9 * before)) break;
      before = clearance;
    }
    barrier = 0;
    return on_boundary_ ? measure_on_boundary() : descend();
  }

  /// The expected information, which is all but infinite for the rows on the edge.
  Stop measure_on_boundary() {
    Vector gradient(shape_.columns);
    last_ = {.step = gradient};
    for (int round = 0; round < kMostRestarts; ++round) {
      if (!std::isfinite(objective_.evaluate(point_, true, gradient))) break;
      if (objective_.factorise()) return Stop::kConverged;
      replace_weak(objective_.cholesky().weak(), objective_.request.basis, point_);
    }
    return Stop::kSingular;
  }

  // Finishing

  void settle_separation() {
    std::optional<SeparationFinding> finding = find_separation(rows_, set_aside_, rank_, control_);
    if (!finding || !finding->all_separated) {
      set_aside_.pushes.clear();
      if (finding) set_aside_.pushes.push_back(finding->push);
      point_ = before_setting_aside_;
      use(find_rank(rows_, set_aside_, result_.aliased, point_, control_));
      may_separate_ = false;
      barrier_tried_ = false;
      climb();
      if (!finding) return;
      finding = find_separation(rows_, set_aside_, rank_, control_);
      if (!finding) fail(Stop::kDrifting);
    }
    result_.limits = coefficient_limits(rows_, set_aside_, rank_, finding->separation, control_);
    result_.separation = std::move(finding->separation);
    result_.separated_rows = finding->rows;
  }

  Maximum finish() {
    const Basis& basis = objective_.request.basis;
    const RowTotals& totals = objective_.sums().totals;
    add_scaled(1, last_.step, point_.data());
    result_.coefficients = to_design(basis, point_);
    result_.covariance = to_design(basis, objective_.cholesky().inverse());
    result_.deviance = std::max(0.0, totals.deviance - last_.decrement);
    result_.pearson = std::max(0.0, totals.pearson - last_.decrement);
    result_.iterations = iterations_;
    result_.on_boundary = on_boundary_;
    return std::move(result_);
  }

  [[noreturn]] void fail(Stop stop) const {
    const std::string link(regression_.link->facts().name);
    if (objective_.sums().totals.clearance < 1e-6 * objective_.predictor_scale() &&
        !may_touch_edge_) {
      throw NoAnswerError(
          compose("there is no maximum: with the {} link the likelihood keeps rising as the mean "
                  "of some rows "
                  "grows without bound; try the log link",
                  link));
    }
    std::string mover;
    if (!last_.step.empty() && objective_.sums().magnitudes.size() == last_.step.size()) {
      std::size_t worst = 0;
      const auto move = [&](std::size_t j) {
        return std::abs(last_.step[j]) * objective_.sums().magnitudes[j];
      };
      for (std::size_t j = 0; j < last_.step.size(); ++j)
        worst = move(j) >= move(worst) ? j : worst;
      mover =
          compose(", with the coefficient of {} still moving", quote(options_.column_name(worst)));
    }
    throw NoAnswerError(compose(
        "the fit did not converge: it {} after {} steps{}. With the {} link the likelihood may "
        "have no maximum",
        stop == Stop::kSingular ? "lost all information about some coefficients" : "stopped",
        iterations_, mover, link));
  }

  RowSource& rows_;
  const SourceShape& shape_;
  const Regression& regression_;
  const ResponseSums& response_;
  const MaximiseOptions& options_;
  const Control& control_;
  GlmObjective objective_;
  SetAside& set_aside_;
  Vector point_;
  NewtonSummary last_;
  Rank rank_;
  Maximum result_;
  Vector before_setting_aside_;
  std::size_t rows_set_aside_ = 0;
  int iterations_ = 0;
  bool may_separate_;    // some response is at an edge that an infinite linear predictor reaches
  bool may_touch_edge_;  // some response is at an edge that a finite one reaches
  bool warm_ = false;
  bool borrowed_ = false;
  bool barrier_tried_ = false;
  bool on_boundary_ = false;
};

}  // namespace

Maximum maximise(RowSource& rows, const Regression& regression, const ResponseSums& response,
                 const MaximiseOptions& options, const Control& control) {
  return Maximiser(rows, regression, response, options, control).run();
}

}  // namespace expfam
