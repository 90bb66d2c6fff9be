// Romberg's rule on panels that are halved until they are accurate. It extrapolates trapezoid sums
// to a step of 0 for an integral, and to a step of 1 for a sum. Its nodes are dyadic, so they stay
// exact beside an end at 1. What lies beyond the reach of doubles, at a singular or infinite end,
// is extrapolated from the panels that lead there.

#include "solve/quadrature.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/constants.h"
#include "simd/special.h"

namespace expfam {
namespace {

constexpr int kLevels = 6;
constexpr std::size_t kSteps = 1 << kLevels;
/// Of a panel's error, relative to the whole. The estimate is that of the next lower order.
constexpr double kTolerance = 1e-13;
/// Halving beyond this many panels only chases the integrand's rounding.
constexpr std::size_t kMostPanels = 6000;
/// A panel this far below the largest, in logarithms, is left out.
constexpr double kNegligible = 100;
/// A sum this short is quicker to add up than to lay out.
constexpr double kShortSum = 512;

struct Panel {
  double lower;
  double upper;
  /// The first panel that it is a part of.
  std::size_t origin;
  Integral part{-kInfinity, 0, 0, 0};
};

double rescaled(double factor, double from, double to) {
  return factor == 0 ? 0 : factor * std::exp(from - to);
}

void add(Integral& sum, const Integral& part) {
  if (part.size == 0) return;
  const double scale = std::max(sum.log_scale, part.log_scale);
  const double old = rescaled(1, sum.log_scale, scale);
  const double share = rescaled(1, part.log_scale, scale);
  sum = {scale, (sum.factor * old) + (part.factor * share),
         (sum.error * old) + (part.error * share), (sum.size * old) + (part.size * share)};
}

/// The sum of the terms that would follow, for terms like (a + b k) r^k; NaN if that diverges.
double geometric_rest(std::span<const double> t) {
  return t[3] < t[2] ? t[3] * (t[3] / (t[2] - t[3])) : kNaN;
}
double linear_rest(std::span<const double> t) {
  const double determinant = (t[1] * t[1]) - (t[0] * t[2]);
  const double last = ((t[1] * t[2]) - (t[0] * t[3])) / determinant;
  const double before = ((t[1] * t[3]) - (t[2] * t[2])) / determinant;
  const double room = 1 - last - before;
  return room > 1e-9 && std::abs(before) < 1 ? ((last * t[3]) + (before * (t[2] + t[3]))) / room
                                             : kNaN;
}

/// What lies beyond `sums`, those of the panels that lead to an end. Both are in units of `total`'s
/// scale.
void add_rest(std::span<const double> sums, Integral& total) {
  constexpr std::size_t kTerms = 5;
  if (sums.empty() || std::abs(sums.back()) <= 1e-20 * total.size) return;
  const double sign = std::copysign(1.0, sums.back());
  const std::size_t run = std::max<std::size_t>(1, sums.size() / 20);
  std::array<double, kTerms> terms{};
  for (std::size_t k = 0; k < std::min(sums.size(), kTerms * run); ++k) {
    terms[kTerms - 1 - (k / run)] += sign * sums[sums.size() - 1 - k];
  }
  double rest = 0;
  double error = kInfinity;
  for (const auto rule : {geometric_rest, linear_rest}) {
    const double estimate = rule(std::span(terms).last(4));
    const double change = std::abs(rule(std::span(terms).first(4)) - terms[4] - estimate);
    if (change < std::min(error, 0.01 * estimate))
      std::tie(rest, error) = std::pair(estimate, change);
  }
  // Terms that rise ever less may yet fall: a falling power times a cubic in its logarithm, or a
  // lognormal's.
  const double growth = terms[4] / terms[3];
  const auto count = double(sums.size());
  const double bend =
      count < 3 ? 0 : (sums.end()[-1] / sums.end()[-2]) / (sums.end()[-2] / sums.end()[-3]);
  const bool slackens =
      growth < 1.2 ? growth < (1 - 1e-9) * terms[3] / terms[2]
                   : bend > 0 && bend < 1 - (10 / (count * count)) && total.log_scale < 700;
  if (std::isinf(error) && growth > 1 - 1e-9 && !slackens && sums.size() >= kTerms)
    std::tie(rest, error) = std::pair(kInfinity, 0.0);
  if (std::isinf(error) && growth < 0.9) error = 10 * terms[4];
  total = {total.log_scale, total.factor + (sign * rest), total.error + error, total.size + rest};
}

/// How many of the last widths change by one and the same factor.
std::size_t steady_run(std::span<const double> widths) {
  const auto change = [&](std::size_t k) {
    return widths[widths.size() - k] / widths[widths.size() - k - 1];
  };
  std::size_t run = std::min<std::size_t>(2, widths.size());
  while (run < widths.size() && std::abs((change(run) / change(1)) - 1) < 0.01) ++run;
  return run;
}

class Quadrature {
 public:
  Quadrature(const Line& line, const Integrand& integrand) : line_(line), integrand_(integrand) {}

  Integral add_up() {
    Integral total{-kInfinity, 0, 0, 0};
    for (double first = line_.lower; first <= line_.upper; first += kShortSum) {
      add(total, exact_sum(first, std::size_t(std::min(kShortSum, line_.upper - first + 1))));
    }
    return total;
  }

  /// False if the integrand is not negligible at the edges of a tame line's panels.
  bool lay_out() {
    x_ = panel_edges(line_);
    evaluate();
    std::size_t first = 0;
    std::size_t end = x_.size();
    const auto unknown = [&](std::size_t k) {
      return !(log_size_[k] < kInfinity) || std::isnan(factor_[k]);
    };
    // Beyond a value out of reach, a 0 is no better known.
    const auto vanishes = [&](std::size_t k) { return unknown(k) || log_size_[k] == -kInfinity; };
    for (std::size_t k = 0; k < end && vanishes(k); ++k) first = unknown(k) ? k + 1 : first;
    for (std::size_t k = end; k > first && vanishes(k - 1); --k) end = unknown(k - 1) ? k - 1 : end;
    open_ = {first == end || x_[first] > line_.lower, first == end || x_[end - 1] < line_.upper};
    const std::vector<double> edges(x_.begin() + first, x_.begin() + end);
    const std::vector<double> heights(log_size_.begin() + first, log_size_.begin() + end);
    count_ = std::max<std::size_t>(edges.size(), 1) - 1;

    std::vector<double> bounds(count_);
    for (std::size_t k = 0; k < count_; ++k) bounds[k] = edges[k + 1] - edges[k];
    widths_ = bounds;
    log_each(bounds);
    double top = -kInfinity;
    for (std::size_t k = 0; k < count_; ++k) {
      top = std::max(top, bounds[k] + std::min(heights[k], heights[k + 1]));
      bounds[k] += std::max(heights[k], heights[k + 1]);
    }
    if (!line_.wild && count_ > 0 &&
        ((open_[0] && bounds.front() > top - 50) || (open_[1] && bounds.back() > top - 50))) {
      return false;
    }
    const auto peak = [&](std::size_t k) {
      return k > 0 && k < count_ && heights[k] > heights[k - 1] && heights[k] > heights[k + 1];
    };
    for (std::size_t k = 0; k < count_; ++k) {
      if (!(bounds[k] < top - kNegligible) || peak(k) || peak(k + 1))
        add_panel(edges[k], edges[k + 1], k);
    }
    if (line_.integers && !open_[1])
      panels_.push_back({line_.upper, line_.upper, count_, exact_sum(line_.upper, 1)});
    return true;
  }

  Integral refine() {
    if (count_ == 0) return {0, kNaN, kInfinity, kInfinity};
    Integral total{};
    for (bool halved = true; halved;) {
      total = {-kInfinity, 0, 0, 0};
      for (const Panel& panel : panels_) add(total, panel.part);
      halved = false;
      for (std::size_t k = panels_.size(); k-- > 0 && panels_.size() < kMostPanels;) {
        const Panel panel = panels_[k];
        const double width = panel.upper - panel.lower;
        if (!(rescaled(panel.part.error, panel.part.log_scale, total.log_scale) >
              kTolerance * total.size) ||
            width < 2 * kSteps * kEpsilon * std::abs(panel.upper) || width < 0x1p-1000) {
          continue;
        }
        panels_[k] = panels_.back();
        panels_.pop_back();
        add_panel(panel.lower, panel.lower + (width / 2), panel.origin);
        add_panel(panel.lower + (width / 2), panel.upper, panel.origin);
        halved = true;
      }
    }
    if (!std::isfinite(total.size) || total.size == 0) return total;
    std::vector<double> sums(count_ + 1);
    for (const Panel& panel : panels_)
      sums[panel.origin] += rescaled(panel.part.factor, panel.part.log_scale, total.log_scale);
    sums.pop_back();
    const Integral inside = total;
    for (const bool open : {open_[1], open_[0]}) {
      Integral rest{inside.log_scale, 0, 0, inside.size};
      if (open) add_rest(std::span(sums).last(steady_run(widths_)), rest);
      total = {total.log_scale, total.factor + rest.factor, total.error + rest.error,
               total.size + std::abs(rest.factor)};
      std::ranges::reverse(sums);
      std::ranges::reverse(widths_);
    }
    return total;
  }

 private:
  void evaluate() {
    log_size_.resize(x_.size());
    factor_.assign(x_.size(), 1);
    integrand_(x_, log_size_.data(), factor_.data());
  }

  /// Leaves the integrand at the nodes in `factor_`, in units whose logarithm it returns. Inside
  /// the line, a value out of reach is one too large.
  double sample(double first, double step, std::size_t count) {
    x_.resize(count);
    for (std::size_t k = 0; k < count; ++k) x_[k] = first + (step * int(k));
    evaluate();
    double top = -kLargest;
    for (const double size : log_size_) top = std::isnan(size) ? kInfinity : std::max(top, size);
    if (std::isinf(top)) {
      std::ranges::fill(factor_, kInfinity);
      return 0;
    }
    for (double& size : log_size_) size = std::max(size - top, -699.0);
    exp_each(log_size_);
    for (std::size_t k = 0; k < count; ++k) factor_[k] *= log_size_[k] > 1e-303 ? log_size_[k] : 0;
    return top;
  }

  [[nodiscard]] double size() const {
    return std::transform_reduce(factor_.begin(), factor_.end(), 0.0, std::plus(),
                                 [](double f) { return std::abs(f); });
  }

  Integral exact_sum(double first, std::size_t count) {
    const double scale = sample(first, 1, count);
    return {scale, std::reduce(factor_.begin(), factor_.end()), 0, size()};
  }

  /// A panel of integers leaves out its upper edge.
  void add_panel(double lower, double upper, std::size_t origin) {
    const double width = upper - lower;
    if (line_.integers && width <= 2 * kSteps && upper < 0x1p53) {
      return panels_.push_back({lower, upper, origin, exact_sum(lower, std::size_t(width))});
    }
    const double even = std::ldexp(1.0, std::ilogb(width));
    if (line_.integers && even < width && upper < 0x1p53) {
      add_panel(lower, lower + even, origin);
      return add_panel(lower + even, upper, origin);
    }
    const double scale = sample(lower, width / kSteps, kSteps + 1);
    if (std::isinf(factor_[0]))
      return panels_.push_back({lower, upper, origin, {0, kInfinity, 0, kInfinity}});

    // Neville's scheme, in the square of the step over the width.
    const double target = line_.integers ? 1 / (width * width) : 0;
    std::array<double, kLevels + 1> table{(factor_[0] + factor_[kSteps]) / 2};
    double trapezoid = table[0];
    double before = 0;
    for (int level = 1; level <= kLevels; ++level) {
      const std::size_t stride = kSteps >> level;
      double added = 0;
      for (std::size_t k = stride; k < kSteps; k += 2 * stride) added += factor_[k];
      trapezoid = (trapezoid / 2) + (added / (1 << level));
      table[level] = trapezoid;
      before = table[0];
      const double fine = 1.0 / (1 << (2 * level));
      for (int k = level - 1; k >= 0; --k) {
        table[k] = table[k + 1] +
                   ((table[k + 1] - table[k]) * (fine - target) / ((1.0 / (1 << (2 * k))) - fine));
      }
    }
    const double ends = line_.integers ? (factor_[0] - factor_[kSteps]) / (2 * width) : 0;
    // The width joins the factor where it can, since a logarithm would cost it digits.
    const bool moderate = width > 1e-100 && width < 1e100;
    const double unit = moderate ? width : 1;
    panels_.push_back({lower,
                       upper,
                       origin,
                       {moderate ? scale : scale + std::log(width), unit * (table[0] + ends),
                        unit * std::abs(table[0] - before), unit * size() / kSteps}});
  }

  const Line& line_;
  const Integrand& integrand_;
  std::vector<double> x_;
  std::vector<double> log_size_;
  std::vector<double> factor_;
  std::vector<Panel> panels_;
  std::vector<double> widths_;  // of the first panels
  /// The number of first panels, and whether they stop short of the lower and of the upper end.
  std::size_t count_ = 0;
  std::array<bool, 2> open_{};
};

}  // namespace

Integral integrate(const Line& line, const Integrand& integrand) {
  Quadrature quadrature(line, integrand);
  if (line.integers && (!line.smooth || line.upper - line.lower < kShortSum) && line.upper < 0x1p53)
    return quadrature.add_up();
  if (!(line.lower < line.upper)) return {-kInfinity, 0, 0, 0};
  if (quadrature.lay_out()) return quadrature.refine();
  Line whole = line;
  whole.wild = true;
  return integrate(whole, integrand);
}

}  // namespace expfam
