// The maximum of the entropy on an interval. The problem on a fine grid always has a finite dual,
// and gives the start, the conflicts and the boundary. Newton's method with exact integrals then
// finishes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "base/text.h"
#include "linalg/cholesky.h"
#include "linalg/products.h"
#include "models/maxent/moments.h"
#include "solve/newton.h"
#include "solve/quadrature.h"

namespace expfam {
namespace {

/// The logarithm of the partition function of the moments less their targets.
class Partitions final : public Objective {
 public:
  Partitions(const Moments& moments, Line line, std::vector<Vector> directions)
      : moments_(moments),
        line_(std::move(line)),
        directions_(std::move(directions)),
        omitted_(moments.size()),
        spreads_(moments.size()) {}

  /// Leaves these multipliers where they are from now on, and lets the others go.
  void hold(std::vector<char> held) { omitted_ = std::move(held); }

  double evaluate(std::span<const double> point, bool with_curvature,
                  std::span<double> gradient) override {
    point_.assign(point.begin(), point.end());
    const Integral total = integral([](auto&&...) { return 1.0; });
    if (!std::isfinite(total.log()) || !(total.error < 1e-8 * total.size)) return kInfinity;
    log_total_ = total.log();
    const std::size_t size = point.size();
    if (with_curvature) gram_.reset({size});
    miss_ = 0;
    means_.resize(size);
    for (std::size_t a = 0; a < size; ++a) {
      const Integral mean =
          integral([=](const Values& f, std::size_t i, double) { return f[a][i]; });
      const double unit = std::exp(mean.log_scale - log_total_);
      means_[a] = mean.factor * unit;
      gradient[a] = omitted_[a] != 0 ? 0 : means_[a];
      if (!std::isfinite(means_[a])) return kInfinity;
      spreads_[a] = mean.size * unit;
      miss_ = std::max(miss_, means_[a] == 0 ? 0 : std::abs(means_[a]) / spreads_[a]);
      for (std::size_t b = 0; with_curvature && b <= a; ++b) {
        gram_.add(a, b, expect([&](const Values& f, std::size_t i, double) {
                    return (f[a][i] - means_[a]) * (f[b][i] - means_[b]);
                  }));
      }
    }
    return log_total_;
  }
  /// What the others leave of a weak column is integrated afresh. If that is nothing, it stays put.
  bool factorise() override {
    cholesky_.factorise(gram_, omitted_, {}, {});
    remainders_.clear();
    for (const WeakColumn& weak : cholesky_.weak()) {
      double terms = 0;
      for (const auto& [k, value] : weak.remainder) terms += std::abs(value) * spreads_[k];
      const double variance = expect([&](const Values& f, std::size_t i, double) {
        double sum = 0;
        for (const auto& [k, value] : weak.remainder) sum += value * (f[k][i] - means_[k]);
        return (sum * sum) + (1e-22 * terms * terms);
      });
      if (variance > 1e-20 * terms * terms) remainders_.emplace_back(weak.remainder, variance);
    }
    return true;
  }
  void solve(std::span<double> v) const override {
    const Vector given(v.begin(), v.end());
    cholesky_.solve(v);
    for (const auto& [remainder, variance] : remainders_)
      add_scaled(dot(remainder, given) / variance, remainder, v);
  }
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    return {std::sqrt(decrement) / 1e-11};
  }

  /// Of the last evaluation.
  [[nodiscard]] double miss() const { return miss_; }
  [[nodiscard]] double log_total() const { return log_total_; }
  [[nodiscard]] double entropy() const {
    return log_total_ - dot(point_, means_.data()) -
           expect([](const Values&, std::size_t, double log_base) { return log_base; });
  }

 private:
  template <class Factor>
  [[nodiscard]] double expect(const Factor& factor) const {
    const Integral sum = integral(factor);
    return sum.factor == 0 ? 0 : sum.factor * std::exp(sum.log_scale - log_total_);
  }

  template <class Factor>
  [[nodiscard]] Integral integral(const Factor& of) const {
    return integrate(line_, [&](std::span<const double> x, double* log_size, double* factor) {
      Values f;
      for (std::size_t k = 0; k < point_.size(); ++k) f.push_back(moments_.excess(k, x));
      const Vector base = moments_.base(x);
      for (std::size_t i = 0; i < x.size(); ++i) {
        log_size[i] = std::log(base[i]);
        const double value = of(f, i, log_size[i]);
        for (std::size_t k = 0; k < point_.size(); ++k)
          log_size[i] += point_[k] == 0 ? 0 : point_[k] * f[k][i];
        if (excluded(f, i)) log_size[i] = -kInfinity;
        const double size = std::clamp(std::abs(value), 1e-200, kLargest);
        factor[i] = log_size[i] == -kInfinity ? 0 : value / size;
        log_size[i] += log_size[i] == -kInfinity ? 0 : std::log(size);
      }
    });
  }

  [[nodiscard]] bool excluded(const Values& f, std::size_t i) const {
    return std::ranges::any_of(directions_, [&](const Vector& direction) {
      double product = direction[0];
      for (std::size_t k = 0; k < f.size(); ++k)
        product += direction[k + 1] == 0 ? 0 : direction[k + 1] * f[k][i];
      return product < -1e-8;
    });
  }

  const Moments& moments_;
  Line line_;
  std::vector<Vector> directions_;
  std::vector<char> omitted_;
  Vector point_;
  Vector means_;
  Vector spreads_;
  BlockGram gram_;
  Cholesky cholesky_;
  std::vector<std::pair<SparseVector, double>> remainders_;
  double log_total_ = 0;
  double miss_ = kInfinity;
};

/// The midpoint rule on panels that double, out to `reach` from the landmarks and in to its
/// reciprocal.
std::pair<Vector, Vector> grid_of(const Moments& moments, const Line& line, double reach) {
  constexpr int kParts = 32;
  const Vector edges = panel_edges(line);
  const Landmark centre = line.landmarks[0];
  Vector x;
  Vector widths;
  for (std::size_t k = 0; k + 1 < edges.size(); ++k) {
    const double width = (edges[k + 1] - edges[k]) / kParts;
    if (width > centre.scale * reach && std::isinf(line.upper - line.lower)) continue;
    for (int part = 0; part < kParts; ++part) x.push_back(edges[k] + ((part + 0.5) * width));
    widths.resize(x.size(), width);
  }
  const Vector base = moments.base(x);
  for (std::size_t i = 0; i < x.size(); ++i) widths[i] *= base[i];
  for (std::size_t k = 0; k < moments.size(); ++k) {
    Vector values = moments.excess(k, x);
    for (std::size_t i = 0; i < x.size(); ++i) widths[i] = std::isinf(values[i]) ? 0 : widths[i];
    standardise(values, widths);  // a point far beyond that unit can have next to no probability
    for (std::size_t i = 0; i < x.size(); ++i)
      widths[i] = std::abs(values[i]) > 1e12 ? 0 : widths[i];
  }
  return {x, widths};
}

/// Where the moments come nearest to their targets, and on what scale.
Landmark guess_bulk(const Moments& moments, Interval interval, std::vector<Landmark> literals) {
  literals.push_back({0, 0x1p-60});
  const Vector x =
      panel_edges({.lower = interval.lower, .upper = interval.upper, .landmarks = literals});
  Landmark bulk{std::clamp(0.0, interval.lower, interval.upper), 0};
  for (std::size_t k = 0; k < moments.size(); ++k) {
    if (moments.expression(k) == "x")
      bulk.at = std::clamp(moments.target(k), interval.lower, interval.upper);
  }
  for (std::size_t k = 0; k < moments.size(); ++k) {
    const Vector values = moments.excess(k, x);
    for (std::size_t i = 0; i + 1 < x.size(); ++i) {
      if (values[i] * values[i + 1] <= 0 && values[i] != values[i + 1]) {
        bulk.scale = std::max(bulk.scale, x[i + 1] - x[i]);
        break;
      }
    }
  }
  return {bulk.at, bulk.scale > 0x1p-58 ? bulk.scale : 1};
}

/// The median of the grid's solution, and its interquartile range.
Landmark bulk_of(const Vector& x, Vector weights) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const auto place = [&](double level) {
    return std::ranges::lower_bound(weights, level) - weights.begin();
  };
  return {x[place(0.5)], x[std::min(place(0.75) + 1, std::ssize(x) - 1)] -
                             x[std::max(place(0.25), std::ptrdiff_t(1)) - 1]};
}

/// A multiplier of 0 may be the edge of those with a finite integral, as an exponential's of x^2
/// is. The sets are: none, and then ever more of those that do least on the grid.
std::vector<std::vector<char>> zeros_to_try(const Moments& moments, const Vector& x,
                                            const Balance& solution) {
  std::vector<std::pair<double, std::size_t>> effects;
  for (std::size_t k = 0; k < moments.size(); ++k) {
    const Vector values = moments.excess(k, x);
    double size = 0;
    for (std::size_t i = 0; i < x.size(); ++i)
      size += solution.weights[i] > 0 ? solution.weights[i] * std::abs(values[i]) : 0;
    effects.emplace_back(size * std::abs(solution.multipliers[k + 1]), k);
  }
  std::ranges::sort(effects);
  std::vector<std::vector<char>> sets{std::vector<char>(moments.size())};
  for (const auto& [effect, k] : effects) sets.emplace_back(std::vector(sets.back()))[k] = 1;
  return sets;
}

/// `found` is where the grid's solution lies.
std::optional<Maxent> search(const Moments& moments, Interval interval, double reach,
                             Landmark& found) {
  std::vector<Landmark> literals;
  for (const double at : moments.literals()) {
    if (at > interval.lower && at < interval.upper && at != 0)
      literals.push_back({at, std::abs(at) * 0x1p-30});
  }
  const Landmark bulk = guess_bulk(moments, interval, literals);
  // Landmarks a little way in keep the grid fine on every scale below the bulk's.
  Line line{.lower = interval.lower,
            .upper = interval.upper,
            .landmarks = {bulk, {bulk.at, bulk.scale * 0x1p-24}}};
  line.landmarks.insert(line.landmarks.end(), literals.begin(), literals.end());
  const auto [x, masses] = grid_of(moments, line, reach);
  Balance solution = moments.solve(x, masses);
  line.wild = true;
  line.landmarks = {bulk, found = bulk_of(x, solution.weights)};
  for (const Landmark& literal : literals) line.landmarks.push_back({literal.at, bulk.scale});

  Partitions dual(moments, line, solution.directions);
  const Vector start(solution.multipliers.begin() + 1, solution.multipliers.end());
  for (const std::vector<char>& held : zeros_to_try(moments, x, solution)) {
    Vector point = start;
    for (std::size_t k = 0; k < point.size(); ++k) point[k] = held[k] != 0 ? 0 : point[k];
    dual.hold(held);
    minimise(dual, point, {.max_iterations = 40, .max_blocked = 8});
    Vector gradient(point.size());
    if (!std::isfinite(dual.evaluate(point, false, gradient)) || !(dual.miss() < 1e-9)) continue;
    std::ranges::copy(point, solution.multipliers.begin() + 1);
    Maxent result = moments.conclude(solution, dual.log_total());
    result.entropy = dual.entropy();
    return result;
  }
  return {};
}

}  // namespace

Maxent maxent_on_interval(const Moments& moments, Interval interval) {
  if (!(interval.lower < interval.upper))
    refuse("the interval's lower end {} is not below its upper end {}", interval.lower,
           interval.upper);
  // A heavy tail needs a grid that reaches further.
  Landmark bulk{};
  for (const double reach : {0x1p6, 0x1p48}) {
    if (std::optional<Maxent> found = search(moments, interval, reach, bulk))
      return std::move(*found);
  }
  if (std::abs(bulk.at) > 1e4 * bulk.scale) {
    throw NoAnswerError(
        compose("no density was found: it would be so narrow beside its distance from 0 that "
                "moments of x lose their digits. Give those of x - {:.6g}",
                bulk.at));
  }
  throw NoAnswerError(std::isinf(interval.upper - interval.lower)
                          ? "the entropy has no maximum: these moments do not keep probability "
                            "from spreading to infinity"
                          : "no density was found that has these moments");
}

}  // namespace expfam
