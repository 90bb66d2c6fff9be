// A few lambdas at a time are solved on the columns that look likely to matter for them. Then one
// pass over all columns checks all of those solutions, and any that is wrong is solved again.

#include "models/glm/net/path.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "expfam/error.h"
#include "linalg/products.h"

namespace expfam {
namespace {

/// What a last step may promise, as a share of the objective.
constexpr double kExact = 1e-18;
constexpr double kPathTolerance = 1e-7;
/// In cycles. With quicker passes than this, a path is more exact.
constexpr double kCostlyPass = 1e7;
/// In cycles: with a quicker pass, there is no need to save any.
constexpr double kCheapPass = 2e5;
constexpr std::size_t kFew = 100;

constexpr std::size_t kMostInBlock = 8;
/// The share to which lambda may fall within a block.
constexpr double kBlockFall = 0.65;
/// A column is wanted if its gradient is expected to come this near to the threshold.
constexpr double kNear = 0.96;
/// Beyond this share of the columns, picking them out saves nothing.
constexpr double kMostPicked = 0.6;

}  // namespace

NetPath::WorkingSet::WorkingSet(NetPath& path, std::vector<std::size_t> chosen)
    : columns(std::move(chosen)),
      rows(columns.size() < path.scaling_.columns() ? path.rows_.with_columns(columns) : nullptr),
      unpenalised(path.scaling_.with_columns(columns).unpenalised()),
      loss(rows ? *rows : path.rows_, path.scaling_.with_columns(columns), path.regression_.shape),
      newton(loss) {}

NetPath::NetPath(RowSource& rows, const Regression& regression, const Maximum& null, double alpha,
                 const Control& control)
    : rows_(rows),
      regression_(regression),
      alpha_(alpha),
      control_(control),
      scaling_(rows.sum_spread({})[0], rows.shape().intercept, regression),
      null_{0, Vector(scaling_.size())} {
  for (std::size_t k = 0; k < null.coefficients.size(); ++k) {
    null_.coordinates[(k + scaling_.blocks - scaling_.predictors) * scaling_.columns()] =
        null.coefficients[k];
  }
  check({&null_, 1});
  if (!std::isfinite(dot(null_.gradient, null_.gradient.data()) +
                     dot(scaling_.centres, scaling_.inverse_scales.data()))) {
    throw NoAnswerError("a column of the model overflows; rescale its variables");
  }
  const std::vector<char> unpenalised = scaling_.unpenalised();
  double steepest = 0;
  for (std::size_t j = 0; j < unpenalised.size(); ++j) {
    if (unpenalised[j] == 0) steepest = std::max(steepest, std::abs(null_.gradient[j]));
  }
  largest_ = steepest / std::max(alpha, 1e-3);
  null_.lambda = alpha >= 1e-3 ? largest_ : alpha > 0 ? steepest / alpha : kInfinity;
}

std::vector<NetSolution> NetPath::trace(std::span<const double> lambdas, bool exact) {
  last_ = before_ = null_;
  working_.reset();
  std::vector<NetSolution> solutions;
  const std::vector<char> unpenalised = scaling_.unpenalised();
  while (solutions.size() < lambdas.size()) {
    check_in(control_, {"tracing the path", solutions.size(), lambdas.size()});
    const std::span rest = lambdas.subspan(solutions.size());
    std::size_t count = 1;
    while (count < std::min(rest.size(), kMostInBlock) && rest[count] >= kBlockFall * rest[0])
      ++count;
    std::vector<Point> block = rest[0] >= null_.lambda
                                   ? std::vector{null_}
                                   : solve_block(rest.first(count), exact && count == rest.size());
    if (block.empty()) break;
    for (Point& point : block) {
      NetSolution& solution = solutions.emplace_back(NetSolution{{}, point.deviance, 0});
      scaling_.to_coefficients(point.coordinates, solution.coefficients);
      for (std::size_t j = 0; j < unpenalised.size(); ++j)
        solution.nonzero += point.coordinates[j] != 0 && unpenalised[j] == 0 ? 1 : 0;
      before_ = std::exchange(last_, std::move(point));
    }
  }
  return solutions;
}

std::optional<NetSolution> NetPath::solve(double lambda) {
  constexpr double kFall = 0.7;
  constexpr double kDeepestFall = 1e-6;
  Vector lambdas;
  for (double above = kFall * largest_;
       alpha_ > 0 && kFall * above > std::max(lambda, kDeepestFall * largest_); above *= kFall) {
    lambdas.push_back(above);
  }
  lambdas.push_back(lambda);
  std::vector<NetSolution> solutions = trace(lambdas, true);
  return solutions.size() == lambdas.size() ? std::optional(std::move(solutions.back()))
                                            : std::nullopt;
}

std::vector<NetPath::Point> NetPath::solve_block(std::span<const double> lambdas, bool exact) {
  std::vector<Point> points;
  for (const double lambda : lambdas) points.push_back({lambda, {}});
  const double usual =
      kPathTolerance *
      std::pow(std::clamp(rows_.shape().gradient_cost / kCostlyPass, 1e-3, 1.0), 2);
  std::vector<char> wanted = screen(lambdas.back());
  for (std::size_t done = 0; done < points.size();) {
    work_on(wanted);

    for (std::size_t k = done; k < points.size(); ++k) {
      const Point& last = k > 0 ? points[k - 1] : last_;
      const Point& before = k > 1 ? points[k - 2] : k == 1 ? last_ : before_;
      if (!descend(points[k], last, before, exact && k + 1 == lambdas.size() ? kExact : usual))
        points.resize(k);
    }
    if (!working_->rows || done == points.size()) break;
    check(std::span(points).subspan(done));
    bool right = true;
    for (std::size_t k = done; k < points.size(); ++k) {
      right = !flag_violations(points[k], wanted) && right;
      done += right ? 1 : 0;
    }
  }
  return points;
}

// The gradient is nearly linear in lambda.
std::vector<char> NetPath::screen(double lambda) const {
  const bool all = last_.gradient.empty() || alpha_ == 0 ||
                   (rows_.shape().gradient_cost < kCheapPass && scaling_.size() < kFew);
  std::vector<char> wanted(scaling_.columns(), all ? 1 : 0);
  if (all) return wanted;
  const bool has_trend = before_.lambda > last_.lambda;
  const double ahead = has_trend ? (last_.lambda - lambda) / (before_.lambda - last_.lambda) : 0;
  const double threshold = kNear * alpha_ * lambda;
  for (std::size_t k = 0; k < scaling_.size(); ++k) {
    const double expected = last_.gradient[k] + (ahead * (last_.gradient[k] - before_.gradient[k]));
    if (last_.coordinates[k] != 0 || std::abs(expected) >= threshold) wanted[k % wanted.size()] = 1;
  }
  if (scaling_.intercept) wanted[0] = 1;
  return wanted;
}

void NetPath::work_on(std::span<const char> wanted) {
  const bool all = double(std::ranges::count(wanted, 1)) > kMostPicked * double(wanted.size());
  std::vector<std::size_t> columns;
  for (std::size_t j = 0; j < wanted.size(); ++j) {
    if (all || wanted[j] != 0) columns.push_back(j);
  }
  if (working_ && std::ranges::includes(working_->columns, columns))
    return;  // and its curvature serves on
  working_.reset();
  working_ = std::make_unique<WorkingSet>(*this, std::move(columns));
}

bool NetPath::descend(Point& point, const Point& last, const Point& before, double tolerance) {
  const std::vector<std::size_t>& columns = working_->columns;
  const auto place = [&](std::size_t k) {
    return ((k / columns.size()) * scaling_.columns()) + columns[k % columns.size()];
  };
  const double fall = std::log(before.lambda / last.lambda);
  const double ahead = fall > 0 ? std::min(std::log(last.lambda / point.lambda) / fall, 1.0) : 0;
  const NetPenalty penalty{alpha_ * point.lambda, (1 - alpha_) * point.lambda,
                           working_->unpenalised};
  Vector part(scaling_.blocks * columns.size());
  iterations_ -= working_->newton.iterations();
  double value = kInfinity;
  for (const bool bold : {true, false}) {
    if (!std::isinf(value)) break;
    for (std::size_t k = 0; k < part.size(); ++k) {
      const std::size_t j = place(k);
      const double known = last.coordinates[j];
      const double guess = known + (ahead * (known - before.coordinates[j]));
      const bool crosses = guess * known <= 0 && penalty.free[k] == 0;
      part[k] = !bold                        ? known
                : !point.coordinates.empty() ? point.coordinates[j]
                : crosses                    ? 0
                                             : guess;
    }
    value = working_->newton.minimise(part, penalty, tolerance);
  }
  iterations_ += working_->newton.iterations();
  point.coordinates.assign(scaling_.size(), 0.0);
  for (std::size_t k = 0; k < part.size(); ++k) point.coordinates[place(k)] = part[k];
  point.gradient.clear();
  point.deviance = 2 * scaling_.weight * value;
  return std::isfinite(value);
}

void NetPath::check(std::span<Point> points) {
  PassRequest request{.shape = regression_.shape, .detail = Detail::kDeviance};
  for (const Point& point : points) scaling_.to_coefficients(point.coordinates, request.parameters);
  PassSums sums;
  rows_.sum(request, sums);
  for (std::size_t k = 0; k < points.size(); ++k) {
    points[k].gradient.resize(scaling_.size());
    scaling_.to_coordinates(sums.score.data() + (k * rows_.shape().columns), -1 / scaling_.weight,
                            points[k].gradient.data());
    points[k].deviance = sums.points[k].deviance;
  }
}

bool NetPath::flag_violations(const Point& point, std::span<char> flags) const {
  bool violated = false;
  for (std::size_t k = 0; k < scaling_.size(); ++k) {
    const double size = std::abs(point.gradient[k]) / (alpha_ * point.lambda);
    if (size < (1 + kNear) / 2) continue;
    flags[k % flags.size()] = 1;
    violated =
        violated || (size > 1 && !std::ranges::binary_search(working_->columns, k % flags.size()));
  }
  return violated;
}

}  // namespace expfam
