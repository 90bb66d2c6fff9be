// What `Family` derives for a family that does not state it.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "base/logs.h"
#include "base/text.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/products.h"
#include "simd/random.h"
#include "simd/special.h"

namespace expfam {
namespace {

/// The mean of a function, which `values` gives for some points.
template <class Function>
double expect(const Law& law, const Line& line, const char* what, const Function& values) {
  Vector sizes;
  const auto integrand = [&](std::span<const double> x, double* log_size, double* factor) {
    law.evaluate(expfam::Function::kLogPdf, x.data(), {log_size, x.size()});
    values(x, log_size, factor);
    sizes.resize(x.size());
    for (std::size_t i = 0; i < x.size(); ++i)
      sizes[i] = std::clamp(std::abs(factor[i]), 1e-290, kLargest);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (log_size[i] == -kInfinity) factor[i] = 0;
      factor[i] /= sizes[i];
    }
    log_each(sizes);
    for (std::size_t i = 0; i < x.size(); ++i) log_size[i] += sizes[i];
  };
  return trusted(integrate(line, integrand), what);
}

double derive_moment(const Law& law, Moment which) {
  const Line line = law.line();
  if (which == Moment::kEntropy) {
    return expect(law, line, "the entropy", [](auto x, const double* log_density, double* out) {
      for (std::size_t i = 0; i < x.size(); ++i) out[i] = -log_density[i];
    });
  }
  const double guess = line.landmarks[0].at;
  double centre = std::clamp(std::isfinite(guess) ? guess : 0, line.lower, line.upper);
  const auto mean_shift = [&] {
    return expect(law, line, "the mean", [&](auto x, const double*, double* out) {
      for (std::size_t i = 0; i < x.size(); ++i) out[i] = x[i] - centre;
    });
  };
  double shift = mean_shift();
  // From a poor guess, the two would cancel.
  for (int again = 0; again < 25 && std::abs(centre) > 100 * std::abs(centre + shift); ++again) {
    centre += shift;
    shift = mean_shift();
  }
  if (which == Moment::kMean) return centre + shift;
  if (!std::isfinite(shift)) return std::abs(shift);
  return expect(law, line, "the variance", [&](auto x, double* log_density, double* out) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      out[i] = std::abs(x[i] - centre - shift);
      log_density[i] += std::log(out[i]);  // the square might overflow
    }
  });
}

/// The mean of (t[a] - centre[a]) (t[b] - centre[b]), or without the second factor.
double expect_statistics(const Law& law, const Line& line, const Vector& centre, std::size_t a,
                         std::size_t b) {
  Vector t;
  return expect(law, line, "a statistic's moment", [&](auto x, const double*, double* out) {
    for (std::size_t first = 0; first < x.size(); first += kBlock) {
      const std::size_t count = std::min(kBlock, x.size() - first);
      law.family.statistics(law.parameters, &x[first], count, t);
      for (std::size_t i = 0; i < count; ++i) {
        out[first + i] = (t[(a * count) + i] - centre[a]) *
                         (b < centre.size() ? t[(b * count) + i] - centre[b] : 1);
      }
    }
  });
}

/// For one member, from the masses between the points in their order.
void derive_tails(const Law& law, const double* x, Tails out) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < out.log_part.size(); ++i) {
    out.log_part[i] = out.factor[i] = out.upper[i] = kNaN;
    if (!std::isnan(x[i])) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](std::size_t i) { return x[i]; });
  if (order.empty()) return;
  const Line line = law.line();
  Vector masses;  // NaN where it is not accurate
  for (std::size_t k = 0; k <= order.size(); ++k) {
    const Integral mass = law.mass_between(line, k == 0 ? -kInfinity : x[order[k - 1]],
                                           k == order.size() ? kInfinity : x[order[k]]);
    const bool beyond_reach =
        std::isnan(mass.factor) &&
        (k == 0 || k == order.size() || std::isinf(masses.back()) || masses.back() < -700);
    masses.push_back(beyond_reach ? -kInfinity : is_accurate(mass.for_log()) ? mass.log() : kNaN);
  }
  double below = -kInfinity;
  for (std::size_t k = 0; k < order.size(); ++k)
    out.log_part[order[k]] = below = log_sum(below, masses[k]);
  const double total = log_sum(below, masses.back());
  if (std::abs(total) > kRounded)
    throw NoAnswerError(
        compose("the density of {} sums to {:.7g}, not to 1", law.family.name(), std::exp(total)));
  double above = -kInfinity;
  for (std::size_t k = order.size(); k-- > 0;) {
    const std::size_t i = order[k];
    above = log_sum(above, masses[k + 1]);
    out.upper[i] = above < out.log_part[i] || std::isnan(out.log_part[i]) ? 1 : 0;
    out.log_part[i] = std::fmin(above, out.log_part[i]);
    out.factor[i] = 1;
    if (!(out.log_part[i] < -1e-4))
      throw NoAnswerError(compose("the density of {} cannot be integrated accurately beside {}",
                                  law.family.name(), x[i]));
  }
}

[[noreturn]] void not_exponential(const Family& family) {
  refuse(
      "{} is not an exponential family, so it has no natural parameters or sufficient statistics",
      family.name());
}

/// The member at that place on the line from q's natural parameters to p's; empty if there is none.
Values blend(const Family& family, const Parameters& p, const Parameters& q, double alpha) {
  Vector natural = family.natural(p);
  const Vector other = family.natural(q);
  for (std::size_t k = 0; k < natural.size(); ++k) {
    if (natural[k] != other[k]) natural[k] = (alpha * natural[k]) + ((1 - alpha) * other[k]);
  }
  Values values = p.values(family.facts().parameters.size());
  family.from_natural(natural, values);
  return complete(family, values, true).empty() ? values : Values();
}

}  // namespace

Family::Family(FamilyFacts facts) : facts_(std::move(facts)), name_(lower_case(facts_.title)) {}

void Family::draw(const Parameters& p, Stream stream, std::span<double> out) const {
  draw_uniform(stream, 0, out);
  Law{*this, p}.evaluate(Function::kQuantile, out.data(), out);
}

void Family::moment(Moment which, const Parameters& p, std::span<double> out) const {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = derive_moment({*this, p.at(i)}, which);
}

void Family::support(const Parameters& /*p*/, std::span<double> lower, double* upper) const {
  std::ranges::fill(lower, -kInfinity);
  std::fill_n(upper, lower.size(), kInfinity);
}

void Family::tail(const Parameters& p, const double* x, Tails out) const {
  if (!p.vary()) return derive_tails({*this, p}, x, out);
  for (std::size_t i = 0; i < out.log_part.size(); ++i) {
    derive_tails({*this, p.at(i)}, x + i,
                 {out.log_part.subspan(i, 1), out.factor + i, out.upper + i});
  }
}

bool Family::quantile(const Parameters& p, const double* levels, bool above,
                      std::span<double> out) const {
  Landmark bulk{};
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (i == 0 || p.vary()) bulk = find_bulk({*this, p.at(i)});
    const double logit = std::log(levels[i] / (1 - levels[i])) * (above ? -1 : 1);
    const double guess = bulk.at + (bulk.scale * 0.6 * logit /
                                    std::sqrt(1 + (std::abs(logit) / 6)));  // nearly normal
    out[i] = facts_.discrete() ? std::round(guess) : guess;
  }
  return false;
}

void Family::statistics(const Parameters&, const double*, std::size_t, Vector&) const {
  not_exponential(*this);
}
Vector Family::natural(const Parameters& /*p*/) const { not_exponential(*this); }
double Family::log_partition(const Parameters& /*p*/) const { not_exponential(*this); }
void Family::from_natural(const Vector& /*natural*/, Values& /*values*/) const {
  not_exponential(*this);
}

void Family::log_base(const Parameters& /*p*/, const double* /*x*/, std::span<double> out) const {
  if (!facts_.exponential) not_exponential(*this);
  std::ranges::fill(out, 0);
}

Vector Family::expectation(const Parameters& p) const {
  const Vector zero(natural(p).size());
  const Law law{*this, p};
  const Line line = law.line();
  Vector means;
  for (std::size_t a = 0; a < zero.size(); ++a)
    means.push_back(expect_statistics(law, line, zero, a, zero.size()));
  return means;
}

Vector Family::fisher(const Parameters& p) const {
  const Vector means = expectation(p);
  const Law law{*this, p};
  const Line line = law.line();
  const std::size_t size = means.size();
  Vector matrix(size * size);
  for (std::size_t a = 0; a < size; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      matrix[(a * size) + b] = matrix[(b * size) + a] = expect_statistics(law, line, means, a, b);
    }
  }
  return matrix;
}

void Family::carriers(const Parameters& p, const double* x, std::size_t count, Vector& out) const {
  statistics(p, x, count, out);
}

Summary Family::centre(const Parameters& /*p*/, const Vector& expectation) const {
  return {expectation};
}

bool Family::match(const Summary&, const std::vector<bool>&, Values&) const { return false; }

Values Family::sampling_variance(const Parameters&, const std::vector<bool>&) const { return {}; }

/// The Bregman divergence of the log-partition.
double Family::divergence(const Parameters& p, const Parameters& q) const {
  if (!facts_.exponential) return kNaN;
  constexpr double kMostCancellation = 1e3;  // of moments that quadrature has to about 1e-14
  const Vector means = expectation(p);
  const Vector from = natural(p);
  const Vector to = natural(q);
  double value = log_partition(q) - log_partition(p);
  double size = std::abs(log_partition(q)) + std::abs(log_partition(p));
  for (std::size_t k = 0; k < means.size(); ++k) {
    value -= (to[k] - from[k]) * means[k];
    size += std::abs((to[k] - from[k]) * means[k]);
  }
  return size < kMostCancellation * value ? value : kNaN;
}

/// It is A(r) - alpha A(p) - (1 - alpha) A(q), for the blend r of the natural parameters. As two
/// divergences from r it does not cancel, and an error in r matters only to the second order.
double Family::log_overlap(const Parameters& p, const Parameters& q, double alpha) const {
  if (!facts_.exponential) return kNaN;
  // Natural parameters that overflow or lose their digits no longer lead back to p and q.
  const std::array back{blend(*this, p, p, 1), blend(*this, q, q, 1)};
  if (back[0].empty() || back[1].empty()) return kNaN;
  const Values r = blend(*this, p, q, alpha);
  if (r.empty()) return alpha > 1 ? kInfinity : kNaN;
  const double value = -(alpha * divergence(r, p)) - ((1 - alpha) * divergence(r, q));
  return divergence(back[0], p) + divergence(back[1], q) > 1e-10 * std::abs(value) ? kNaN : value;
}

double Family::total_variation(const Parameters& /*p*/, const Parameters& /*q*/) const {
  return kNaN;
}

const Family& find_family(std::string_view name) {
  const std::string lower = lower_case(name);
  std::vector<std::string> names;
  for (const Family* family : families()) {
    if (family->name() == (lower == "gaussian" ? "normal" : lower)) return *family;
  }
  for (const Family* family : families()) names.push_back(family->name());
  refuse("there is no family {}. {}", quote(name), suggest(name, names));
}

}  // namespace expfam
