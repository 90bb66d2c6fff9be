#include "models/maxent/balance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "base/text.h"
#include "expfam/error.h"
#include "linalg/products.h"
#include "models/maxent/faces.h"
#include "simd/special.h"
#include "solve/newton.h"

namespace expfam {
namespace {

using Stop = NewtonSummary::Stop;

/// How near each weighted sum must come to its target, beside the sum of its absolute terms.
constexpr double kMet = 1e-9;
/// The last step may change the logarithm of a weight by this much.
constexpr double kLastStep = 1e-9;

/// The sum of d G(a . v), less v . targets, over the sum of d. G is exp, continued by its tangents
/// where bounds hold the ratio.
class Dual final : public Objective {
 public:
  Dual(const Problem& problem, std::vector<Constraint> constraints, const Control& control)
      : columns_(std::move(constraints), problem.base.size(), control),
        base_(problem.base),
        bounds_(problem.bounds),
        given_(columns_.size()),
        total_(std::reduce(base_.begin(), base_.end())),
        point_(given_) {
    for (std::size_t j = 0; j < given_; ++j)
      omitted_.push_back(std::isnan(columns_.targets()[j]) ? 1 : 0);
    for (const Constraint& constraint : columns_.constraints()) add_size(constraint);
  }

  enum class Outcome : std::uint8_t { kSolved, kInfeasible, kUnsettled };

  Outcome solve(Balance& result, bool interior = false) {
    if (!drop_zero_targets(result.directions)) return Outcome::kInfeasible;
    choose_start();
    const NewtonOptions options{.curvature_cost = columns_.rows() > 10'000 && !bounds_ ? 4.0 : 1.0,
                                .needs_final_curvature = false,
                                .max_iterations = 1000};
    bool examined = interior || (bounds_.has_value() && bounds_->lower > 0);
    for (std::size_t round = 0; round < (2 * given_) + 4; ++round) {
      watching_ = !examined;
      const NewtonSummary summary = minimise(*this, point_, options);
      if (hopeless_) return Outcome::kInfeasible;
      if (summary.stop == Stop::kConverged) add_scaled(1, summary.step, point_.data());
      if (summary.stop == Stop::kSingular && omit_redundant()) {
        result.redundant = true;
        continue;
      }
      if (hopeless_) return Outcome::kInfeasible;
      if ((summary.stop == Stop::kConverged || examined) && summary.stop != Stop::kSingular &&
          finish(result))
        return Outcome::kSolved;
      if (!examined) {
        examined = true;
        const ConstraintColumns original(
            {columns_.constraints().begin(), columns_.constraints().begin() + original_count()},
            columns_.rows(), columns_.control());
        if (!restrict_to_face(original, base_, result.directions)) return Outcome::kInfeasible;
        choose_start();
      } else if (summary.stop == Stop::kSingular) {
        replace_weak();
      } else {
        break;
      }
    }
    return Outcome::kUnsettled;
  }

  double evaluate(std::span<const double> point, bool with_curvature,
                  std::span<double> gradient) override {
    const double sum = columns_.sweep(
        point, [this](auto... block) { return weigh(block...); }, gradient,
        with_curvature ? &gram_ : nullptr);
    double value = sum;
    miss_ = 0;
    for (std::size_t j = 0; j < gradient.size(); ++j) {
      const double target = std::isnan(columns_.targets()[j]) ? 0 : columns_.targets()[j] / total_;
      value -= point[j] * target;
      gradient[j] = omitted_[j] != 0 ? 0 : gradient[j] - target;
      miss_ = std::max(miss_, std::abs(gradient[j]) / (target > 0 ? target : sum_of_weights_));
    }
    // The dual is never below the negated cost of any weights that meet the targets.
    hopeless_ = hopeless_ || (std::isfinite(value) && value < floor_);
    return std::isnan(value) ? kInfinity : value;
  }
  bool factorise() override {
    cholesky_.factorise(gram_, omitted_, {}, columns_.control());
    return cholesky_.weak().empty();
  }
  void solve(std::span<double> v) const override { cholesky_.solve(v); }
  Verdict judge(std::span<const double> step, double decrement) override {
    double change = 0;  // of any row's logarithm, at most
    for (std::size_t k = 0; k < sizes_.size(); ++k) {
      double largest = 0;
      for (std::size_t j = columns_.first(k); j < columns_.first(k + 1); ++j)
        largest = std::max(largest, std::abs(step[j]));
      change += largest * sizes_[k];
    }
    if (hopeless_) return {0};
    softness_ = std::clamp(miss_ / 100, 1e-8, softness_);
    const bool resting = miss_ < 1e-14 && change < 1e-3;
    return {bounds_   ? miss_ / (kMet / 1000)
            : resting ? 0
                      : change / kLastStep,
            watching_ && decrement < 1e-10 * sum_of_weights_ && change > 0.1, change > 1};
  }

 private:
  [[nodiscard]] std::size_t original_count() const {
    return columns_.constraints().size() - combinations_.size();
  }

  [[nodiscard]] double size_of(std::size_t column) const {
    std::size_t k = 0;
    while (columns_.first(k + 1) <= column) ++k;
    return sizes_[k];
  }

  void add_size(const Constraint& constraint) {
    double largest = constraint.factor || constraint.values.empty() ? 1 : 0;
    Vector numbers(largest == 0 ? base_.size() : 0);
    constraint.values.copy(0, numbers.size(), numbers.data());
    for (std::size_t i = 0; i < numbers.size(); ++i)
      largest = std::max(largest, base_[i] > 0 ? std::abs(numbers[i]) : 0);
    sizes_.push_back(largest);
  }

  double weigh(std::size_t first, std::span<double> products, double* weights,
               double* curvatures) const {
    const std::span ratios(weights, products.size());
    const double unit = 1 / total_;
    for (std::size_t i = 0; i < products.size(); ++i)
      ratios[i] = base_[first + i] > 0 ? products[i] : 0;
    if (!bounds_) {
      exp_each(ratios);
      for (std::size_t i = 0; i < products.size(); ++i)
        curvatures[i] = weights[i] *= base_[first + i] * unit;
      return std::reduce(ratios.begin(), ratios.end());
    }
    const Interval logs{std::log(bounds_->lower), std::log(bounds_->upper)};
    for (double& ratio : ratios) ratio = std::clamp(ratio, logs.lower, logs.upper);
    std::ranges::copy(ratios, curvatures);
    exp_each(ratios);
    double sum = 0;
    for (std::size_t i = 0; i < products.size(); ++i) {
      const double beyond = products[i] - curvatures[i];
      weights[i] = std::clamp(ratios[i], bounds_->lower, bounds_->upper) * base_[first + i] * unit;
      sum += weights[i] * (1 + beyond);
      curvatures[i] = weights[i] * (beyond == 0 ? 1 : softness_);
    }
    return sum;
  }

  /// A level whose target is 0 needs no search.
  bool drop_zero_targets(std::vector<Vector>& directions) {
    Vector direction(given_);
    for (std::size_t k = 0; k < sizes_.size(); ++k) {
      for (std::size_t j = columns_.first(k);
           columns_.constraints()[k].factor && j < columns_.first(k + 1); ++j) {
        if (columns_.targets()[j] == 0) std::tie(direction[j], omitted_[j]) = std::pair(-1, 1);
      }
    }
    if (std::ranges::count(direction, -1) == 0) return true;
    const Buffer<double> products = columns_.times(direction);
    bool any = false;
    for (std::size_t i = 0; i < base_.size(); ++i)
      any |= products[i] < 0 && std::exchange(base_[i], 0) > 0;
    if (any) directions.push_back(std::move(direction));
    return !any || !bounds_ || bounds_->lower == 0;
  }

  /// The constant's multiplier scales the base weights. A factor's last level then follows from it.
  void choose_start() {
    std::ranges::fill(point_, 0);
    const double left = std::reduce(base_.begin(), base_.end());
    const double upper = bounds_ ? bounds_->upper : kInfinity;
    floor_ = -1e-3 - std::max(0.0, upper * (std::log(upper) - 1));
    if (!columns_.constraints()[0].values.empty() || left == 0) return;
    const double ratio = columns_.targets()[0] / left;
    point_[0] = std::log(bounds_ ? std::clamp(ratio, bounds_->lower, bounds_->upper) : ratio);
    sum_of_weights_ = columns_.targets()[0] / total_;
    double least = kInfinity;
    for (const double d : base_) least = std::min(least, d > 0 ? d : least);
    const double most =
        std::min(std::log(columns_.targets()[0]) - std::log(least), std::log(upper));
    floor_ = -sum_of_weights_ * (most + 1e-3 - 1);
    for (std::size_t k = 1; k < original_count(); ++k) {
      const std::span targets =
          std::span(columns_.targets())
              .subspan(columns_.first(k), columns_.first(k + 1) - columns_.first(k));
      if (columns_.constraints()[k].factor &&
          std::isfinite(std::reduce(targets.begin(), targets.end()))) {
        omitted_[columns_.first(k) + (std::ranges::max_element(targets) - targets.begin())] = 1;
      }
    }
  }

  /// The largest product of a row with a weak column's remainder, and those products.
  [[nodiscard]] std::pair<double, Buffer<double>> remainder_of(const Vector& combination) const {
    Buffer<double> products = columns_.times(combination);
    double largest = 0;
    for (std::size_t i = 0; i < products.size(); ++i)
      largest = std::max(largest, std::abs(products[i] *= base_[i] > 0 ? 1 : 0));
    return {largest, std::move(products)};
  }

  [[nodiscard]] double target_of(const SparseVector& combination, bool absolute) const {
    double sum = 0;
    for (const auto& [j, value] : combination)
      sum += absolute ? std::abs(value * columns_.targets()[j]) : value * columns_.targets()[j];
    return sum;
  }

  /// Leaves out the weak columns that follow from the others, and whose targets must then too.
  bool omit_redundant() {
    bool any = false;
    for (const WeakColumn& weak : cholesky_.weak()) {
      double terms = 0;
      double largest = 0;
      for (const auto& [j, value] : weak.remainder) {
        terms = std::max(terms, std::abs(value));
        largest = std::max(largest, std::abs(value) * size_of(j));
      }
      if (remainder_of(to_dense(weak.remainder, columns_.size())).first > 1e-10 * largest) continue;
      hopeless_ |= std::abs(target_of(weak.remainder, false)) >
                   kMet * (target_of(weak.remainder, true) + (terms * sum_of_weights_ * total_));
      omitted_[weak.column] = 1;
      any = true;
    }
    return any && !hopeless_;
  }

  /// Puts in a weak column's place what the others leave of it, which has its digits.
  void replace_weak() {
    const WeakColumn weak = cholesky_.weak()[0];
    Vector combination = to_dense(weak.remainder, columns_.size());
    auto [largest, products] = remainder_of(combination);
    for (double& x : products) x /= largest;
    for (double& x : combination) x /= largest;
    columns_.add({"", std::move(products), false, {target_of(weak.remainder, false) / largest}});
    add_size(columns_.constraints().back());
    combinations_.push_back(std::move(combination));
    omitted_[weak.column] = 1;
    omitted_.push_back(0);
    point_.push_back(0);
  }

  /// False unless the weights meet every target.
  bool finish(Balance& result) const {
    result.weights.resize(base_.size());
    const auto keep = [&](std::size_t first, std::span<double> products, double* weights,
                          double* curvatures) {
      weigh(first, products, weights, curvatures);
      for (std::size_t i = 0; i < products.size(); ++i)
        result.weights[first + i] = weights[i] *= total_;
      return 0.0;
    };
    Vector sums(columns_.size());
    columns_.sweep(point_, keep, sums, nullptr);
    Vector sizes = sums;
    if (std::ranges::any_of(columns_.constraints(),
                            [](const Constraint& c) { return !c.factor && !c.values.empty(); }))
      columns_.sweep(point_, keep, sizes, nullptr, true);
    for (std::size_t j = 0; j < given_; ++j) {
      const double target = columns_.targets()[j];
      if (!std::isnan(target) &&
          !(std::abs(sums[j] - target) <=
            (kMet * sizes[j]) + (target == 0 ? 1e-15 * sum_of_weights_ * total_ : 0)))
        return false;
    }
    result.multipliers = point_;
    for (std::size_t k = combinations_.size(); k-- > 0;)
      add_scaled(result.multipliers[given_ + k], combinations_[k], result.multipliers.data());
    result.multipliers.resize(given_);
    for (std::size_t k = 0; k < original_count(); ++k) {
      const auto involves = [&](const Vector& direction) {
        return std::any_of(&direction[columns_.first(k)], direction.data() + columns_.first(k + 1),
                           [](double x) { return std::abs(x) > 1e-8; });
      };
      const std::string& name = columns_.constraints()[k].name;
      if (!name.empty() && std::ranges::any_of(result.directions, involves) &&
          std::ranges::count(result.bounding, name) == 0)
        result.bounding.push_back(name);
    }
    return true;
  }

  /// The curvature that stands in for 0 where a bound holds, so that there is always a step. It
  /// falls with the miss, so that steps along a flat valley grow.
  double softness_ = 1e-4;

  ConstraintColumns columns_;
  Buffer<double> base_;
  std::optional<Interval> bounds_;
  std::size_t given_;  // columns
  double total_;
  Vector point_;
  std::vector<char> omitted_;
  /// The largest entry of each constraint.
  Vector sizes_;
  /// Of the earlier columns, for each that was added.
  std::vector<Vector> combinations_;
  BlockGram gram_;
  Cholesky cholesky_;
  double sum_of_weights_ = 1;
  double floor_ = -kInfinity;
  double miss_ = 0;
  bool watching_ = true;
  bool hopeless_ = false;
};

}  // namespace

double standardise(std::span<double> excess, std::span<const double> base) {
  Interval range{0, 0};
  double least = kInfinity;
  for (std::size_t i = 0; i < excess.size(); ++i) {
    const double x = excess[i] = base[i] > 0 ? excess[i] : 0;
    range = {std::min(range.lower, x), std::max(range.upper, x)};
    least = std::min(least, x == 0 ? least : std::abs(x));
  }
  const double unit = least == kInfinity ? 1 : std::max(least, std::min(-range.lower, range.upper));
  for (double& x : excess) x /= unit;
  return unit;
}

Balance balance(const Problem& problem, const Control& control) {
  Balance result;
  const Dual::Outcome outcome = Dual(problem, problem.constraints, control).solve(result);
  if (outcome == Dual::Outcome::kSolved) return result;
  const char* within = problem.bounds ? " within the bounds" : "";
  if (outcome == Dual::Outcome::kUnsettled) {
    // The targets may lie so near a face that they were taken to be on it.
    Balance inside;
    if (!result.directions.empty() &&
        Dual(problem, problem.constraints, control).solve(inside, true) == Dual::Outcome::kSolved)
      return inside;
    throw NoAnswerError(
        compose("no solution was found that meets the targets{}; they may be at the very edge of "
                "what is possible",
                within));
  }

  // Any constraint without which the rest still conflict is no part of the conflict.
  std::vector<Constraint> conflict = problem.constraints;
  std::vector<std::string> names;
  for (const Constraint& suspect : problem.constraints) {
    if (suspect.name.empty() || std::ranges::count(names, suspect.name) > 0) continue;
    std::vector<Constraint> rest = conflict;
    if (std::erase_if(rest, [&](const Constraint& c) { return c.name == suspect.name; }) == 0)
      continue;
    Balance unused;
    if (!rest.empty() && Dual(problem, rest, control).solve(unused) == Dual::Outcome::kInfeasible) {
      conflict = std::move(rest);
    } else {
      names.push_back(suspect.name);
    }
  }
  if (names.empty())
    throw NoAnswerError(compose("the sum of the weights cannot be reached{}", within));
  throw NoAnswerError(
      names.size() == 1 ? compose("the target for {} cannot be reached{}", quote(names[0]), within)
                        : compose("the targets for {} conflict: they cannot all be reached{}",
                                  list_of(names), within));
}

}  // namespace expfam
