#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "distribution/pair.h"
#include "solve/roots.h"

namespace expfam {
namespace {

/// Below this, a difference of integrals is done again with terms that do not cancel.
constexpr double kSmall = 1e-2;
/// Two log-densities that agree up to rounding give terms of about its square.
constexpr double kRoundingSquared = 1e-20;

/// Where both have their support.
Line common_line(const Law& p, const Law& q) {
  Line line = p.line();
  const Line other = q.line();
  line.lower = std::max(line.lower, other.lower);
  line.upper = std::min(line.upper, other.upper);
  line.smooth = line.smooth && other.smooth;
  line.landmarks.push_back(other.landmarks[0]);
  line.wild = true;
  return line;
}

bool is_empty(const Line& line) {
  return line.integers ? line.lower > line.upper : line.lower >= line.upper;
}

bool reaches_outside(const Law& law, const Line& line) {
  return law.support().lower < line.lower || law.support().upper > line.upper;
}

double mass_outside(const Law& law, const Line& line) {
  return law(Function::kCdf, line.lower - (line.integers ? 1 : 0)) + law(Function::kSf, line.upper);
}

template <class Combine>
Integral integrate_pair(const Law& p, const Law& q, const Line& line, const Combine& combine) {
  return integrate(line, [&](std::span<const double> x, double* log_size, double* factor) {
    p.evaluate(Function::kLogPdf, x.data(), {log_size, x.size()});
    q.evaluate(Function::kLogPdf, x.data(), {factor, x.size()});
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Summand term = combine(log_size[i], factor[i]);
      const double size = std::clamp(std::abs(term.factor), 1e-300, kLargest);
      log_size[i] = std::isfinite(term.factor) ? term.log_size + std::log(size) : kNaN;
      factor[i] = term.factor / size;
    }
  });
}

/// The points at which to compare the densities: close together wherever either has any mass.
Vector comparison_points(const Law& p, const Law& q, const Line& line) {
  constexpr int kParts = 32;
  Vector points;
  if (!line.smooth) {
    for (double k = line.lower; k <= line.upper; ++k) points.push_back(k);
    return points;
  }
  Line fine = line;
  for (Landmark& mark : fine.landmarks)
    mark.scale *= 0x1p-30;  // a peak may be far narrower than the bulk
  const Vector edges = panel_edges(fine);
  Vector first(edges.size());
  Vector second(edges.size());
  p.evaluate(Function::kLogPdf, edges.data(), first);
  q.evaluate(Function::kLogPdf, edges.data(), second);
  for (std::size_t k = 0; k + 1 < edges.size(); ++k) {
    const double width = edges[k + 1] - edges[k];
    const bool heavy =
        std::max({first[k], first[k + 1], second[k], second[k + 1]}) + std::log(width) > -45;
    const int parts = !heavy ? 1 : line.integers ? 2 * kParts : kParts;
    for (int part = 0; part < parts; ++part) {
      const double x = edges[k] + (width * part / parts);
      points.push_back(line.integers ? std::floor(x) : x);
    }
  }
  points.push_back(edges.back());
  return points;
}

/// A size below which `lead - other` is noise, if its sign keeps changing: a log-density whose
/// terms cancel has more than its last digit wrong. Each false crossing would add the cdfs' errors
/// again.
double noise_between(const Vector& lead, const Vector& other) {
  constexpr int kMostCrossings = 32;
  for (double noise = 0; noise < 1e-8; noise = std::max(4 * noise, kEpsilon)) {
    int changes = 0;
    bool ahead = false;
    for (std::size_t k = 0; k < lead.size(); ++k) {
      const double gap = lead[k] - other[k];
      if (std::abs(gap) > noise * (1 + std::abs(other[k])) &&
          std::exchange(ahead, gap > 0) != (gap > 0))
        ++changes;
    }
    if (changes <= kMostCrossings) return noise;
  }
  return 0;
}

/// The points on either side of each change in which density is the higher.
Vector crossings(const Law& p, const Law& q, const Line& line) {
  const Vector points = comparison_points(p, q, line);
  Vector lead(points.size());
  Vector other(points.size());
  p.evaluate(Function::kLogPdf, points.data(), lead);
  q.evaluate(Function::kLogPdf, points.data(), other);
  Vector found;
  std::vector<std::size_t> clear;
  const double noise = std::max(4 * kEpsilon, line.smooth ? noise_between(lead, other) : 0);
  for (std::size_t k = 0; k < points.size(); ++k) {
    const double rounding = noise * std::min(1 + std::abs(other[k]), kLargest);
    lead[k] -= other[k];
    if (!(std::abs(lead[k]) > rounding) && !std::isinf(lead[k])) continue;
    clear.push_back(k);
    if (clear.size() == 1 || (lead[k] > 0) == (lead[clear.rbegin()[1]] > 0)) continue;
    double low = points[clear.rbegin()[1]];
    double high = points[k];
    while (true) {
      const double middle =
          line.integers ? std::floor(low + ((high - low) / 2)) : halfway(low, high);
      if (middle <= low || middle >= high) break;
      ((p(Function::kLogPdf, middle) > q(Function::kLogPdf, middle)) == (lead[k] > 0) ? high
                                                                                      : low) =
          middle;
    }
    found.insert(found.end(), {low, line.integers ? low : high});
  }
  // Beside an end, the densities may still be closing in on each other where doubles run out.
  for (const Function beyond : {Function::kCdf, Function::kSf}) {
    std::erase_if(clear, [&](std::size_t k) {
      return std::isinf(lead[k]) || points[k] == line.lower || points[k] == line.upper;
    });
    if (line.integers || clear.size() < 2) break;
    const double end = beyond == Function::kCdf ? line.lower : line.upper;
    const double x = points[clear[0]];
    const double hidden = std::min(p(beyond, x) - p(beyond, end), q(beyond, x) - q(beyond, end));
    const bool last =
        std::abs(x - end) <= 0x1p-40 * std::max(std::abs(end), 0x1p-900) || std::abs(x) > 0x1p900;
    if (last && hidden > 1e-7 && std::abs(lead[clear[0]]) < std::abs(lead[clear[1]]) - 1e-9) {
      throw NoAnswerError("the densities may cross beyond the range of doubles");
    }
    std::ranges::reverse(clear);
  }
  return found;
}

/// Whether log q falls faster than any multiple of log p, towards an end at 0 or at infinity. Then
/// no power above 1 of p/q has a mean, although that may show only beyond the range of doubles.
bool falls_ever_faster(const Law& q, const Law& p, const Line& line) {
  return std::ranges::any_of(std::array{line.lower, line.upper}, [&](double end) {
    if (!std::isinf(end) && (end != 0 || line.integers)) return false;
    const double side = end == line.lower ? (end == 0 ? 1 : -1) : (end == 0 ? -1 : 1);
    // Of the density of log |x|, over 20 doublings.
    const auto fall = [&](const Law& law, int power) {
      const auto at = [&](int k) {
        return law(Function::kLogPdf, std::ldexp(side, k)) + (k * kLogTwo);
      };
      return end == 0 ? at(-power) - at(-power - 20) : at(power) - at(power + 20);
    };
    const auto ratio = [&](int power) {
      return fall(p, power) > 0 ? fall(q, power) / fall(p, power) : kNaN;
    };
    // A ratio that has a limit gains less with each doubling of log |x|.
    const double gain = ratio(240) - ratio(120);
    return ratio(120) > 0 && gain > 1e-9 * ratio(120) && ratio(480) - ratio(240) > gain;
  });
}

/// On a circle, it goes on rising by 1 with each turn.
double cumulative(const Law& law, double x, bool circle) {
  const double turns = circle ? std::floor((x - law.support().lower) / (2 * kPi)) : 0;
  return turns + law(Function::kCdf, x - (2 * kPi * turns));
}

}  // namespace

double univariate_kl(const Law& p, const Law& q) {
  const Line line = common_line(p, q);
  if (reaches_outside(p, line)) return kInfinity;
  const double bulk = line.landmarks[0].at;
  if (bulk > line.lower && bulk < line.upper && std::isfinite(p(Function::kLogPdf, bulk)) &&
      q(Function::kLogPdf, bulk) == -kInfinity)
    return kInfinity;
  // Where p is this small, even an overflow of log q adds nothing.
  const auto absent = [&](double log_p) { return log_p < (line.smooth ? -2000 : -kLargest); };
  const Integral plain = integrate_pair(p, q, line, [&](double log_p, double log_q) {
    return absent(log_p) && !(std::isfinite(log_p - log_q)) ? Summand{-kInfinity, 1}
                                                            : Summand{log_p, log_p - log_q};
  });
  if (std::isinf(plain.size)) return kInfinity;
  if (trusted(plain, "the divergence", 1e-9) > kSmall) return plain.value();
  const Integral near = integrate_pair(p, q, line, [&](double log_p, double log_q) {
    return absent(log_p) && log_q == -kInfinity ? Summand{-kInfinity, 1} : kl_term(log_p, log_q);
  });
  return trusted(near, "the divergence", kRoundingSquared + (1e-13 * std::sqrt(near.value()))) +
         mass_outside(q, line);
}

double univariate_log_overlap(const Law& p, const Law& q, double alpha) {
  const Line line = common_line(p, q);
  if (alpha > 1 && (reaches_outside(p, line) || falls_ever_faster(q, p, line))) return kInfinity;
  if (is_empty(line)) return -kInfinity;
  const Integral plain = integrate_pair(p, q, line, [&](double log_p, double log_q) {
    const bool absent = log_p == -kInfinity && (!line.smooth || alpha < 1 || log_q > -kInfinity);
    return Summand{absent ? -kInfinity : (alpha * log_p) + ((1 - alpha) * log_q), 1};
  });
  trusted(plain.for_log(), "the divergence");
  if (!(std::abs(plain.log()) < kSmall)) return plain.log();
  const Integral near = integrate_pair(p, q, line, [&](double log_p, double log_q) {
    return log_q == -kInfinity && alpha > 1 ? Summand{log_q, 1} : overlap_term(log_p, log_q, alpha);
  });
  const double gap =
      trusted(near, "the divergence", kRoundingSquared + (1e-13 * std::sqrt(near.value())));
  return std::log1p((alpha > 1 ? gap : -gap) - (alpha * mass_outside(p, line)) -
                    ((1 - alpha) * mass_outside(q, line)));
}

/// Half the variation of the difference of the cdfs, which turns only at crossings and at ends.
double univariate_tv(const Law& p, const Law& q) {
  const bool circle =
      p.family.facts().space == Space::kCircle && q.family.facts().space == Space::kCircle;
  Line line = common_line(p, q);
  if (circle) {
    line = {p.support().lower, p.support().upper, false, true, line.landmarks};
    double& other = line.landmarks[1].at;
    other -= 2 * kPi * std::floor((other - line.lower) / (2 * kPi));
  }
  if (is_empty(line)) return 1;
  Vector turns = crossings(p, q, line);
  turns.insert(turns.begin(), line.lower - (line.integers ? 1 : 0));
  turns.push_back(line.upper);
  Vector lead;
  for (const double x : turns) {
    const bool high = !circle && p(Function::kCdf, x) > 0.5;
    lead.push_back(high ? q(Function::kSf, x) - p(Function::kSf, x)
                        : p(Function::kCdf, x) - cumulative(q, x, circle));
  }
  double sum = circle ? 0 : std::abs(lead.front()) + std::abs(lead.back());
  for (std::size_t k = 1; k < lead.size(); ++k) sum += std::abs(lead[k] - lead[k - 1]);
  return std::min(sum / 2, 1.0);
}

}  // namespace expfam
