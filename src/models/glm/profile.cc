// Profile-likelihood intervals (Venzon and Moolgavkar 1988); with Firth's method, those of the
// penalised likelihood (Heinze and Schemper 2002).

#include "models/glm/profile.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "base/text.h"
#include "linalg/products.h"
#include "models/glm/firth.h"
#include "models/glm/supremum.h"

namespace expfam {
namespace {

class Profiler {
 public:
  Profiler(RowSource& rows, const Regression& regression, const ResponseSums& response,
           const Maximum& maximum, double reach, MaximiseOptions naming, const FitSummary& summary,
           const Control& control)
      : rows_(rows),
        regression_(regression.nested_in(maximum.shape)),
        response_(response),
        maximum_(maximum),
        reach_(reach),
        options_(std::move(naming)),
        summary_(summary),
        control_(control) {
    options_.shape = maximum.shape;
  }

  /// The end on that side, -1 or 1. NaN if it cannot be found.
  double end_of(std::size_t column, double side) {
    column_ = column;
    const double limit = maximum_.limits.empty() ? 0 : maximum_.limits[column];
    if (std::isnan(limit) || limit * side > 0) return side * kInfinity;
    Vector unit(maximum_.coefficients.size());
    unit[column] = 1;
    tangent_ = limit == 0 ? maximum_.covariance.times(unit) : unit;
    if (!(tangent_[column] > 0) || maximum_.on_boundary) tangent_ = unit;
    const double estimate = maximum_.coefficients[column];
    if (limit == 0)
      return search(estimate, 0,
                    side * std::max(reach_ * summary_.std_error[column], least_step(estimate)));
    // Far enough towards its limit, the coefficient is inside the interval.
    double step = side / spread_of(column);
    for (int doubling = 0; doubling < kMostSteps; ++doubling, step *= 2) {
      const double root = root_at(estimate - step);
      if (root < reach_) return search(estimate - step, root, step);
      if (std::isinf(root)) break;
    }
    return kNaN;
  }

 private:
  static constexpr int kMostSteps = 60;

  [[nodiscard]] double least_step(double estimate) const {
    return maximum_.on_boundary ? 1e-3 * std::abs(estimate) : 0;
  }

  double spread_of(std::size_t column) {
    const Spread spread = rows_.sum_spread({})[0];
    const std::size_t j = column % spread.mean.size();
    return spread.variance[j] > 0 ? std::sqrt(spread.variance[j]) : std::abs(spread.mean[j]);
  }

  /// The square root of the scaled rise in deviance; infinite where there is no fit.
  double root_at(double value) {
    options_.start = maximum_.coefficients;
    add_scaled((value - options_.start[column_]) / tangent_[column_], tangent_,
               options_.start.data());
    options_.held = maximum_.aliased;
    options_.held.resize(tangent_.size());
    options_.held[column_] = 1;
    try {
      const Maximum held =
          summary_.method == "firth"
              ? maximise_firth(rows_, regression_, response_, control_, options_.start, column_)
              : supremum(rows_, regression_, response_, options_, control_);
      const double rise = (held.deviance - maximum_.deviance) + (held.penalty - maximum_.penalty);
      return std::sqrt(std::max(rise, 0.0) / summary_.dispersion);
    } catch (const NoAnswerError&) {
      return kInfinity;
    }
  }

  /// The root is nearly linear in the coefficient, so this is the secant method inside a bracket.
  double search(double inside, double inside_root, double step) {
    if (!std::isfinite(step) || step == 0) return step == 0 ? inside : kNaN;
    const double width = std::abs(step);
    double outside = std::copysign(kInfinity, step);
    double outside_root = kInfinity;
    double last = inside;
    double last_root = inside_root;
    for (int count = 0; count < kMostSteps; ++count) {
      const double value = last + step;
      const double root = root_at(value);
      (root < reach_ ? inside : outside) = value;
      if (root >= reach_) outside_root = root;
      double next = value + ((reach_ - root) * step / (root - last_root));
      if (std::abs(root - reach_) < 1e-5 * reach_) return std::isfinite(next) ? next : value;
      // Where valid means end, so does the interval.
      if (std::abs(outside - inside) < 1e-8 * width)
        return std::isfinite(outside_root) || regression_.bounded() ? inside : kNaN;
      const bool between = (next - inside) * (outside - next) > 0;
      if (std::isinf(outside)) {
        if (count > 1 && std::abs(root - last_root) < 1e-7 * reach_) break;  // it has levelled off
        next = value + (step * (between ? std::min((next - value) / step, 4.0) : 4));
      } else if (!between || count % 6 == 5) {
        next = std::midpoint(inside, outside);
      }
      step = next - value;
      last = value;
      last_root = root;
    }
    return std::isinf(outside) ? outside : kNaN;
  }

  RowSource& rows_;
  Regression regression_;
  const ResponseSums& response_;
  const Maximum& maximum_;
  double reach_;
  MaximiseOptions options_;
  const FitSummary& summary_;
  const Control& control_;
  std::size_t column_ = 0;
  /// The way that the others go as that coefficient moves.
  Vector tangent_;
};

}  // namespace

void profile_intervals(RowSource& rows, const Regression& regression, const ResponseSums& response,
                       const Maximum& maximum, double reach, const MaximiseOptions& naming,
                       FitSummary& summary, const Control& control) {
  Profiler profiler(rows, regression, response, maximum, reach, naming, summary, control);
  const std::size_t size = maximum.coefficients.size();
  summary.conf_low = summary.conf_high = Vector(size, kNaN);
  std::vector<std::string> failed;
  for (std::size_t j = 0; j < size && summary.dispersion > 0; ++j) {
    check_in(control, {"profiling", j, size});
    if (!maximum.aliased.empty() && maximum.aliased[j] != 0) continue;
    summary.conf_low[j] = profiler.end_of(j, -1);
    summary.conf_high[j] = profiler.end_of(j, 1);
    if (std::isnan(summary.conf_low[j]) || std::isnan(summary.conf_high[j]))
      failed.push_back(naming.column_name(j));
  }
  if (!failed.empty()) {
    summary.warnings.push_back(
        {"profile",
         compose(
             "an end of the interval is missing for {}: near it the other coefficients have no fit",
             list_of(failed))});
  }
}

}  // namespace expfam
