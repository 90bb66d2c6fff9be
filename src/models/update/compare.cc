#include "models/update/compare.h"

#include <algorithm>
#include <cmath>

#include <boost/math/quadrature/gauss.hpp>

#include "base/constants.h"
#include "base/parallel.h"
#include "distribution/state.h"
#include "families/law.h"
#include "linalg/vectors.h"
#include "simd/special.h"
#include "solve/roots.h"

namespace expfam {
namespace {

/// A probability below this is neglected.
constexpr double kNegligible = 1e-17;
/// Of Gauss's rule.
constexpr std::size_t kNodes = 20;

/// The mean of a function of the unknown, given its logarithm and its sign.
double mean_of(const Distribution& unknown, const std::function<double(double)>& function) {
  const Law law = unknown.state().law();
  const Integral mean = integrate(law.line(), [&](auto x, double* log_size, double* factor) {
    law.evaluate(Function::kLogPdf, x.data(), {log_size, x.size()});
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double value = log_size[i] == -kInfinity ? 0 : function(x[i]);
      log_size[i] += std::log(std::abs(value));
      factor[i] = std::copysign(1.0, value);
    }
  });
  return is_accurate(mean) || std::isinf(mean.factor) ? mean.value() : kNaN;
}

/// The groups' unknowns, turned so that the largest wins.
class Race {
 public:
  Race(const std::vector<Distribution>& unknowns, bool largest, const Control& control)
      : unknowns_(unknowns), sign_(largest ? 1 : -1), control_(control), wins_(unknowns.size()) {
    for (const Distribution& d : unknowns) {
      lower_ = std::max(lower_, sign_ * (largest ? d.quantile(kNegligible) : d.isf(kNegligible)));
      tops_.push_back(sign_ * (largest ? d.isf(kNegligible) : d.quantile(kNegligible)));
    }
  }

  /// The integral of a group's share of the leader's density, against the leader's cdf.
  Vector wins() {
    const double upper = std::min(std::ranges::max(tops_), kLargest);
    split(std::max(lower_, -kLargest), upper, 0, 1, runners(lower_));
    return wins_;
  }

  /// E[the best mean - that of `own`]: the integral over means of P(own below, another above).
  [[nodiscard]] double loss(std::size_t own, const MeanMap& map) const {
    const Law law = unknowns_[own].state().law();
    Line line = law.line();
    Runners others = runners(
        sign_ * (sign_ > 0 ? unknowns_[own].quantile(1e-300) : unknowns_[own].isf(1e-300)), own);
    if (others.groups.empty()) return 0;
    const std::size_t width = others.groups.size();
    const Integral area = integrate(line, [&](auto x, double* log_size, double*) {
      law.evaluate(below(), x.data(), {log_size, x.size()});
      std::vector<std::size_t> open;
      for (std::size_t i = 0; i < x.size(); ++i) {
        if (log_size[i] < -800)
          log_size[i] = -kInfinity;
        else
          open.push_back(i);
      }
      for (std::size_t first = 0; first < open.size(); first += kNodes) {
        check_in(control_, {"comparing"});
        const std::span some =
            std::span(open).subspan(first, std::min(kNodes, open.size() - first));
        const Vector logs = others.evaluate(
            below(), for_entries(1, some.size(), [&](auto, auto k) { return x[some[k]]; }));
        for (std::size_t k = 0; k < some.size(); ++k) {
          const double ahead = -std::expm1(sum_of({&logs[k * width], width}));
          log_size[some[k]] += ahead > 0 ? std::log(ahead) + map.log_slope(x[some[k]]) : -kInfinity;
        }
      }
    });
    return is_accurate(area) || std::isinf(area.factor) ||
                   area.log_scale + std::log(area.error) < -60
               ? area.value()
               : kNaN;
  }

 private:
  /// Some of the groups, as one batch.
  struct Runners {
    const Family* family;
    std::vector<std::size_t> groups;
    Values columns;

    /// For each point in turn, each group's value.
    [[nodiscard]] Vector evaluate(Function function, std::span<const double> x) const {
      Values repeated;
      for (const Vector& column : columns)
        repeated.push_back(
            for_entries(x.size(), groups.size(), [&](auto, auto i) { return column[i]; }));
      Parameters p;
      for (const Vector& column : repeated) p.add(View::each(column.data()));
      Vector out = for_entries(x.size(), groups.size(), [&](auto k, auto) { return x[k]; });
      Law{*family, p}.evaluate(function, out.data(), out);
      return out;
    }
    [[nodiscard]] Vector evaluate(Function function, double x) const {
      return evaluate(function, {&x, 1});
    }
  };

  [[nodiscard]] Function below() const { return sign_ > 0 ? Function::kLogCdf : Function::kLogSf; }

  /// Those that may lie above x, but for one.
  [[nodiscard]] Runners runners(double x, std::size_t without = -1) const {
    Runners some{&unknowns_[0].family(), {}, Values(unknowns_[0].state().values.size())};
    for (std::size_t i = 0; i < tops_.size(); ++i) {
      if (i == without || (tops_[i] < x && (without >= tops_.size() || tops_.size() > 2))) continue;
      some.groups.push_back(i);
      for (std::size_t k = 0; k < some.columns.size(); ++k)
        some.columns[k].push_back(unknowns_[i].state().values[k][0]);
    }
    return some;
  }

  /// The leader's cdf rises from `from` to `to` on [a, b]. A rule that misses that rise is too
  /// coarse.
  void split(double a, double b, double from, double to, const Runners& some) {
    using Rule = boost::math::quadrature::gauss<double, kNodes>;
    check_in(control_, {"comparing"});
    const double middle = a < 0 && b > 0                                 ? 0
                          : b / a > 16 || a / b > 16 || a == 0 || b == 0 ? halfway(a, b)
                                                                         : a + ((b - a) / 2);
    const bool last = !(middle > a && middle < b) || to - from < 1e-15 || std::max(-a, b) < 1e-290;
    const std::size_t width = some.groups.size();
    const double half = (b / 2) - (a / 2);
    const Vector x = for_entries(1, kNodes, [&](auto, auto k) {
      return sign_ * ((a / 2) + (b / 2) + (half * Rule::abscissa()[k / 2] * (k % 2 == 0 ? 1 : -1)));
    });
    const Vector logs = some.evaluate(below(), x);
    Vector densities = some.evaluate(Function::kLogPdf, x);
    for (std::size_t k = 0; k < kNodes; ++k) {
      const double weight = sum_of(std::span(logs).subspan(k * width, width)) +
                            std::log(half * Rule::weights()[k / 2]);
      for (std::size_t i = k * width; i < (k + 1) * width; ++i) densities[i] += weight - logs[i];
    }
    exp_each(densities);
    Vector shares(width);
    for (std::size_t i = 0; i < densities.size(); ++i)
      shares[i % width] += densities[i] < kInfinity ? densities[i] : 0;
    const double total = sum_of(shares);
    if (last || std::abs(total - (to - from)) < 1e-11) {
      if (last && total == 0 && to - from > 1e-15) return share_sliver(a, b, to - from, some);
      for (std::size_t i = 0; total > 0 && i < shares.size(); ++i)
        wins_[some.groups[i]] += shares[i] * ((to - from) / total);
      return;
    }
    const double between =
        std::clamp(std::exp(sum_of(some.evaluate(below(), sign_ * middle))), from, to);
    split(a, middle, from, between, some);
    split(middle, b, between, to, runners(middle));
  }

  /// No double lies between a and b, so each group wins there as often as it lies there. That is
  /// exact for groups that are alike, and for any that seldom lie there together.
  void share_sliver(double a, double b, double rise, const Runners& some) {
    const Vector before = some.evaluate(below(), sign_ * a);
    Vector shares = some.evaluate(below(), sign_ * b);
    for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = -std::expm1(before[i] - shares[i]);
    const double total = sum_of(shares);
    const auto [least, most] = std::ranges::minmax(shares);
    if (rise > 1e-9 && !(total > 0 && (least == most || rise * (total - most) < 1e-6)))
      throw NoAnswerError(
          "the groups' posteriors are too narrow, or too near an end of their range, to be "
          "compared");
    for (std::size_t i = 0; total > 0 && i < shares.size(); ++i)
      wins_[some.groups[i]] += rise * shares[i] / total;
  }

  const std::vector<Distribution>& unknowns_;
  double sign_;
  const Control& control_;
  /// Below this no group wins; above its top a group never lies.
  double lower_ = -kInfinity;
  Vector tops_;
  Vector wins_;
};

/// A group's mean, with nodes for averaging over it: Takahasi and Mori's rule in its level.
struct GroupMean {
  GroupMean(const Distribution& of, const MeanMap& by) : unknown(of), map(by) {
    constexpr double kStep = 1.0 / 32;
    Vector tails;
    for (double t = kStep / 2; t < 3; t += kStep) {
      tails.push_back(1 / (1 + std::exp(kPi * std::sinh(t))));
      weights.push_back(kStep * kPi * std::cosh(t) * tails.back() * (1 - tails.back()));
    }
    nodes.resize(2 * tails.size());
    unknown.evaluate(Function::kQuantile, tails, std::span(nodes).first(tails.size()));
    unknown.evaluate(Function::kIsf, tails, std::span(nodes).last(tails.size()));
    append(weights, Vector(weights));
    for (double& node : nodes) node = map.mean(node);
  }

  [[nodiscard]] double quantile(double level) const {
    return map.mean(map.rising ? unknown.quantile(level) : unknown.isf(level));
  }

  /// P(this mean <= f(that of `other`)), or with `above` its complement.
  template <class Shift>
  [[nodiscard]] double chance(const GroupMean& other, bool above, const Shift& f) const {
    Vector x =
        for_entries(1, nodes.size(), [&](auto, auto k) { return map.unknown(f(other.nodes[k])); });
    unknown.evaluate(map.rising != above ? Function::kCdf : Function::kSf, x, x);
    return std::inner_product(x.begin(), x.end(), other.weights.begin(), 0.0);
  }

  const Distribution& unknown;
  const MeanMap& map;
  Vector nodes;
  Vector weights;
};

/// Of own - control, or with `relative` of own/control - 1.
Credible contrast(const GroupMean& own, const GroupMean& control, bool relative, double level) {
  const auto of = [&](double a, double b) { return relative ? (a / b) - 1 : a - b; };
  const auto spread = [&](const GroupMean& m) { return of(m.quantile(0.75), m.quantile(0.25)); };
  const bool over_control =
      spread(control) < spread(own);  // the other's cdf is then smooth at its nodes
  const auto cdf = [&](double d) {
    return over_control ? own.chance(control, false,
                                     [&](double c) { return relative ? c * (1 + d) : c + d; })
                        : control.chance(own, true,
                                         [&](double m) { return relative ? m / (1 + d) : m - d; });
  };
  const auto quantile = [&](double p) {
    const double low = of(own.quantile(p / 2), control.quantile(1 - (p / 2)));
    const double high = of(own.quantile((1 + p) / 2), control.quantile((1 - p) / 2));
    if (!std::isfinite(high - low)) return kNaN;
    // In a coordinate that is linear near 0 and logarithmic far from it, since tails may be heavy.
    const double unit = std::max(std::min(spread(own), spread(control)), 1e-300);
    return unit * std::sinh(find_root([&](double u) { return cdf(unit * std::sinh(u)) - p; },
                                      std::asinh(low / unit), std::asinh(high / unit)));
  };

  return {relative ? "relative" : "difference",
          kNaN,
          kNaN,
          quantile(0.5),
          quantile((1 - level) / 2),
          quantile((1 + level) / 2)};
}

/// The mean and the variance of a group's mean, or of its reciprocal.
std::array<double, 2> moments_of(const Distribution& unknown, const MeanMap& map, int power,
                                 bool with_variance) {
  const double centre = std::pow(map.mean(unknown.quantile(0.5)), power);
  const auto offset = [&](double x) {
    return (power == 1 ? map.mean(x) : 1 / map.mean(x)) - centre;
  };
  if (!std::isfinite(centre) ||
      (power == 1 && std::isinf(map.mean(0.5)) && unknown.logcdf(0.5) > -kInfinity))
    return {kInfinity, kInfinity};
  const double shift = mean_of(unknown, offset);
  if (!with_variance || !std::isfinite(shift)) return {centre + shift, std::abs(shift)};
  return {centre + shift,
          mean_of(unknown, [&](double x) { return (offset(x) - shift) * (offset(x) - shift); })};
}

}  // namespace

void compare_groups(const std::vector<Distribution>& unknowns, const MeanMap& map,
                    const ComparisonOptions& options, std::optional<std::size_t> control_group,
                    std::vector<GroupPosterior>& groups) {
  const double sign = options.best == "largest" ? 1 : -1;
  std::vector<std::array<double, 2>> moments(groups.size());
  for_each_chunk(options.control, "comparing", groups.size(), [&](std::size_t i, auto) {
    moments[i] = moments_of(unknowns[i], map, 1, control_group.has_value());
  });

  Race race(unknowns, map.rising == (sign > 0), options.control);
  const Vector wins = race.wins();
  const std::size_t top =
      std::ranges::max_element(moments, {}, [&](const auto& m) { return sign * m[0]; }) -
      moments.begin();
  const double least = race.loss(top, map);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    groups[i].prob_best = std::min(wins[i], 1.0);
    const double behind = sign * (moments[top][0] - moments[i][0]);
    groups[i].expected_loss = std::isfinite(moments[top][0]) ? least + behind : kNaN;
  }
  if (!control_group) return;

  const GroupMean control(unknowns[*control_group], map);
  const auto [control_mean, control_variance] = moments[*control_group];
  const bool positive = control.quantile(0) >= 0 || control.quantile(1e-9) > 0;
  const auto [inverse_mean, inverse_variance] = control.quantile(0) >= 0
                                                    ? moments_of(control.unknown, map, -1, true)
                                                    : std::array{kNaN, kNaN};
  for_each_chunk(options.control, "comparing", groups.size(), [&](std::size_t i, auto) {
    if (i == control_group) return;
    const GroupMean own(unknowns[i], map);
    const double mean = moments[i][0];
    const double variance = moments[i][1];
    Lift lift{};
    lift.difference = contrast(own, control, false, options.level);
    lift.difference.mean = mean - control_mean;
    lift.difference.sd = std::sqrt(variance + control_variance);
    lift.prob_better = std::min(
        1.0,
        Race({unknowns[i], control.unknown}, map.rising == (sign > 0), options.control).wins()[0]);
    if (positive && (own.quantile(0) >= 0 || own.quantile(1e-9) > 0)) {
      Credible& relative = lift.relative.emplace(contrast(own, control, true, options.level));
      relative.mean = (mean * inverse_mean) - 1;
      relative.sd = std::sqrt((variance * (inverse_variance + (inverse_mean * inverse_mean))) +
                              (mean * mean * inverse_variance));
    }
    groups[i].lift = lift;
  });
}

}  // namespace expfam
