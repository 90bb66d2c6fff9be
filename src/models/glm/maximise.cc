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
#include "models/glm/start.h"

namespace expfam {
namespace {

using Stop = NewtonSummary::Stop;

/// See `GlmObjective::suspicion`. A sound fit that meets it has a standard error of about 1 in the
/// linear predictor, and costs only a closer look.
constexpr double kSuspicion = 1e-3;
/// Rows this far from the centre may have tiny weights. Setting aside too many only costs time.
constexpr double kFarOut = 2;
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

  void start_flat() {
    objective_.request.basis.clear();
    point_ = flat_start(shape_, regression_, response_);
    if (options_.intercept) point_[0] = *options_.intercept;
    for (std::size_t j = 0; j < options_.held.size(); ++j) {
      if (options_.held[j] != 0) point_[j] = options_.start[j];
    }
    if (!options_.held.empty()) find_aliasing();
    if (!shape_.intercept)
      start_level(rows_, objective_.request, objective_.omitted, regression_, response_, point_,
                  control_);
  }

  void start() {
    warm_ = !options_.start.empty();
    if (warm_) {
      point_ = options_.start;
      if (!options_.held.empty()) find_aliasing();
      return;
    }
    start_flat();
    if (regression_.at_lower == regression_.at_upper && response_.range.lower < 0 &&
        response_.range.upper > 0) {
      find_aliasing();
      return start_at_response(rows_, objective_.request, objective_.omitted, point_, control_);
    }
    warm_ = !objective_.rough && options_.held.empty() &&
            start_by_gradients(rows_, objective_.request, regression_, point_);
    if (warm_) return anticipate_separation();
    const std::size_t every = subsample_interval(shape_, regression_);
    if (every <= 1) return;
    const std::unique_ptr<RowSource> rows = rows_.subsample(every);
    Maximiser sample(*rows, regression_, response_, options_, control_);
    sample.objective_.rough = true;
    sample.start();
    if (sample.descend() != Stop::kConverged) return;
    add_scaled(1, sample.last_.step, sample.point_.data());
    // A basis that was found beside aliased columns would hide them from the full fit.
    warm_ = true;
    borrowed_ = std::ranges::count(sample.objective_.omitted, 1) == 0 && shape_.held_rows == 0;
    point_ = borrowed_ ? sample.point_ : to_design(sample.objective_.request.basis, sample.point_);
    if (borrowed_) objective_.borrow_curvature(sample.objective_);
  }

  /// No costly curvature is spent on learning what the start already shows.
  void anticipate_separation() {
    SetAside astray = set_aside_;
    astray.pushes = {{spread(), kAstray}};
    if (!may_separate_ || rows_.find_extremes({astray, {}, {}, 0}).count == 0) return;
    find_aliasing();
    objective_.suspicion = kSuspicion;
    set_aside({spread(), kAstray});
  }

  void start_validly() {
    if (objective_.omitted.empty()) {
      start_flat();
      find_aliasing();
    }
    if (find_valid_start(rows_, objective_.request, objective_.omitted, regression_.etas,
                         central_predictor(regression_, response_), point_, control_)) {
      return;
    }
    throw NoAnswerError(compose("no coefficients give every row a valid mean with the {} link{}",
                                regression_.link->facts().name,
                                shape_.has_offset
                                    ? "; check that the offset is on the scale of the link"
                                    : "; try another link"));
  }

  // Climbing

  void climb() {
    on_boundary_ = false;
    objective_.suspicion = may_separate_ || may_touch_edge_ ? kSuspicion : 0;
    Stop stop = descend();
    // A subsample that is unlike the rest, or another fit, can give a start that leads nowhere.
    if (std::exchange(warm_, false) && stop != Stop::kConverged) {
      set_aside_.pushes.clear();
      rows_set_aside_ = 0;
      objective_.omitted.clear();
      start_flat();
      stop = descend();
    }
    if (stop == Stop::kBadStart) {
      start_validly();
      stop = descend();
    }
    const bool near_edge = objective_.sums().totals.clearance < 1e-6 * objective_.predictor_scale();
    if (regression_.bounded() && (stop != Stop::kConverged || (may_touch_edge_ && near_edge))) {
      stop = follow_barrier();
    }
    if (on_boundary_ && !may_touch_edge_) {
      throw NoAnswerError(
          compose("there is no maximum: with the {} link the likelihood keeps rising as the mean "
                  "of some rows grows without bound; try the log link",
                  regression_.link->facts().name));
    }
    if (stop != Stop::kConverged) fail(stop);
  }

  /// Newton's method, restarted whenever the columns or the rows have had to change.
  Stop descend() {
    for (int restart = 0; restart < kMostRestarts; ++restart) {
      last_ = minimise(objective_, point_, newton_options());
      iterations_ += last_.iterations;
      borrowed_ = false;
      if (last_.stop == Stop::kSingular) {
        cure_singularity();
      } else if (last_.stop == Stop::kIterationLimit && !objective_.rough && !warm_) {
        // A zero's deviance may fade too slowly to be suspect, as with a power near 2.
        if (!set_aside({to_design(objective_.request.basis, last_.step), kStillMoving})) break;
      } else if (last_.stop != Stop::kDrifting) {
        return last_.stop;
      } else if (!set_aside({to_design(objective_.request.basis, last_.step), kStillMoving})) {
        if (may_touch_edge_ && !barrier_tried_) return Stop::kBlocked;
        objective_.suspicion /= 1000;
      }
    }
    return last_.stop;
  }

  [[nodiscard]] NewtonOptions newton_options() const {
    using Curvature = NewtonOptions::Curvature;
    const bool exact = regression_.canonical() || objective_.request.barrier;
    NewtonOptions options{.curvature = exact ? Curvature::kExact : Curvature::kApproximate,
                          .has_curvature = borrowed_};
    if (regression_.quadratic()) options.curvature = Curvature::kConstant;
    options.curvature_cost = curvature_cost(shape_);
    if (regression_.bounded() && !barrier_tried_) options.max_blocked = may_touch_edge_ ? 4 : 12;
    if (warm_ && set_aside_.pushes.empty()) options.max_iterations = 60;
    if (objective_.rough) {
      options.max_iterations = 25;
      // Where curvature is very costly, a subsample's sampling error outweighs its being stale.
      options.needs_final_curvature = options.curvature_cost < 8 || borrowed_;
    }
    return options;
  }

  /// First the design is to blame. If it is not, the weights are: some rows are far out.
  void cure_singularity() {
    if (objective_.omitted.empty()) return find_aliasing();
    if (objective_.request.barrier || !set_aside({spread(), kFarOut})) replace_weak_columns();
  }

  /// The way from the flat start to the point.
  [[nodiscard]] Vector spread() const {
    Vector way = to_design(objective_.request.basis, point_);
    add_scaled(-1, flat_start(shape_, regression_, response_), way.data());
    return way;
  }

  void replace_weak_columns() {
    const std::vector<WeakColumn>& weak = objective_.cholesky().weak();
    if (!last_centre_.empty()) adjust_for(weak, last_centre_);
    adjust_for(weak, point_);
    replace_weak(weak, shape_.columns, objective_.request.basis);
  }

  void find_aliasing() {
    point_ = to_design(objective_.request.basis, point_);
    use(find_rank(rows_, {}, options_.held, point_, control_));
    result_.aliased = rank_.omitted;
    result_.dependencies = rank_.null;
  }

  void use(Rank rank) {
    rank_ = std::move(rank);
    last_centre_.clear();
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
    constexpr double kShrink = 0.25;
    barrier_tried_ = true;
    start_validly();  // away from the edge
    const double scale = objective_.predictor_scale();
    const double force = objective_.row_deviance() * response_.rows / response_.weight / scale;
    double before = kInfinity;
    for (double reach = scale / 4; reach > 1e-20 * scale; reach *= kShrink) {
      objective_.request.barrier = {reach, force * reach};
      if (const Stop stop = descend(); stop != Stop::kConverged) return stop;
      const double clearance = objective_.sums().totals.clearance;
      const bool closing = clearance < 0.9 * std::exchange(before, clearance);
      on_boundary_ = closing && clearance < kTouching * scale;
      if (on_boundary_ || (!closing && reach < 0.01 * clearance)) break;
      extrapolate(kShrink);
    }
    objective_.request.barrier = {};
    return on_boundary_ ? measure_on_boundary() : descend();
  }

  /// The barrier's minimum moves nearly in proportion to its reach, which gives the next one away.
  void extrapolate(double shrink) {
    Vector guess = point_;
    Vector gradient(point_.size());
    for (std::size_t j = 0; j < last_centre_.size(); ++j) {
      guess[j] += shrink * (point_[j] - last_centre_[j]);
    }
    if (std::exchange(last_centre_, point_).empty()) return;
    const double clearance = objective_.sums().totals.clearance;
    if (std::isfinite(objective_.evaluate(guess, false, gradient)) &&
        objective_.sums().totals.clearance > clearance * shrink / 2) {
      point_ = std::move(guess);
    }
  }

  /// The expected information, which is all but infinite for the rows on the edge.
  Stop measure_on_boundary() {
    Vector gradient(shape_.columns);
    last_ = {.step = gradient};
    for (int round = 0; round < kMostRestarts; ++round) {
      if (!std::isfinite(objective_.evaluate(point_, true, gradient))) break;
      if (objective_.factorise()) return Stop::kConverged;
      replace_weak_columns();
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
    RootForm covariance = objective_.covariance();
    if (const std::optional<std::size_t> column = objective_.lost_in_rounding(covariance)) {
      throw NoAnswerError(
          compose("there is no maximum: with the {} link the likelihood levels off as the "
                  "coefficient of {} runs away",
                  regression_.link->facts().name, quote(options_.column_name(*column))));
    }
    result_.covariance = to_design(basis, std::move(covariance));
    result_.deviance =
        std::max(regression_.form != nullptr ? 0 : -kInfinity, totals.deviance - last_.decrement);
    result_.shape = regression_.shape;
    result_.pearson = std::max(0.0, totals.pearson - last_.decrement);
    result_.iterations = iterations_;
    result_.set_aside = set_aside_;
    result_.on_boundary = on_boundary_;
    return std::move(result_);
  }

  [[noreturn]] void fail(Stop stop) const {
    const std::string link(regression_.link->facts().name);
    std::string mover;
    if (!last_.step.empty() && objective_.sums().magnitudes.size() == last_.step.size()) {
      std::size_t worst = 0;
      const auto move = [&](std::size_t j) {
        return std::abs(last_.step[j]) * objective_.sums().magnitudes[j];
      };
      for (std::size_t j = 0; j < last_.step.size(); ++j) {
        worst = move(j) >= move(worst) ? j : worst;
      }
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
  Vector last_centre_;  // the minimum with the previous barrier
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
