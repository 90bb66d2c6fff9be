// Gammas of one rate, given that their sum is 1. With the total of alpha for that rate, nothing
// cancels.

#include "families/vector/dirichlet.h"

#include "families/vector/parts.h"

namespace expfam {
namespace {

double trigamma(double x) { return (1 / x) + trigamma_gap(x); }

/// x - 1/trigamma(x), which tends to 1/2.
double lag(double x) { return x * trigamma_gap(x) / trigamma(x); }

/// The information is diagonal less a constant, so its inverse is diag(w) + w w' / this, where w is
/// 1/trigamma(alpha).
double inverse_coupling(std::span<const double> alpha) {
  const double total = sum_of(alpha);
  double sum = total < 1 ? 1 / trigamma(total) : -lag(total);
  for (const double a : alpha) sum += total < 1 ? -1 / trigamma(a) : lag(a);
  return sum;
}

class Dirichlet final : public Family {
 public:
  Dirichlet()
      : Family({.title = "Dirichlet",
                .parameters = {{"alpha", Domain::kPositives}},
                .space = Space::kSimplex,
                .gap = Gap::kLog}) {}

  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    const double total = sum_of(p[0]);
    given_sum({parts().gamma, {View::each(p[0].values), total}}, {parts().gamma, {total, total}},
              1.0, false, kRounded, x, p[0].size, out);
  }
  /// A gamma of a small shape is one of shape + 1 times exp(-exponential(shape)), which may
  /// underflow.
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    const std::size_t width = p[0].size;
    const std::size_t count = out.size() / width;
    const bool small = std::ranges::min(p[0]) < 0.1;
    Vector columns(out.size());
    Vector shrink(small ? out.size() : 0);
    Block top;
    top.fill(kInfinity);
    for (std::size_t j = 0; j < width; ++j) {
      parts().gamma.draw({p[0][j] + (small ? 1 : 0), 1.0}, stream.skip(2 * j),
                         {&columns[j * count], count});
      if (!small) continue;
      parts().exponential.draw({p[0][j]}, stream.skip((2 * j) + 1), {&shrink[j * count], count});
      for (std::size_t i = 0; i < count; ++i) top[i] = std::min(top[i], shrink[(j * count) + i]);
    }
    for (std::size_t k = 0; k < shrink.size(); ++k) shrink[k] = top[k % count] - shrink[k];
    exp_each(shrink);
    for (std::size_t k = 0; k < shrink.size(); ++k) columns[k] *= shrink[k];
    transpose(columns.data(), width, out);
    for (std::size_t i = 0; i < count; ++i) {
      const std::span point = out.subspan(i * width, width);
      const double total = sum_of(point);
      for (double& share : point) share /= total;
    }
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    const double total = sum_of(p[0]);
    if (which == Moment::kMean) return scale_into(1 / total, p[0], out);
    if (which == Moment::kVariance) return share_covariance(p[0], 1 / (total + 1), out);
    Vector entropies(p[0].size);
    parts().gamma.moment(which, {View::each(p[0].values), total}, entropies);
    out[0] = sum_of(entropies) - Law{parts().gamma, {total, total}}.moment(which) +
             (double(p[0].size - 1) * digamma_gap(total));
  }

  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    carriers(p, x, count, out);
    log_each(out);
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    return for_entries(1, p[0].size, [&](auto, auto j) { return p[0][j] - 1; });
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    double sum = -log_gamma_rest(sum_of(p[0]));
    const Vector rest = others(p[0]);
    for (std::size_t j = 0; j < rest.size(); ++j)
      sum += log_gamma_rest(p[0][j]) - (p[0][j] * std::log1p(rest[j] / p[0][j]));
    return sum;
  }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    const Vector rest = others(p[0]);
    return for_entries(1, rest.size(),
                       [&](auto, auto j) { return -digamma_step(p[0][j], rest[j]); });
  }
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    const Vector rest = others(p[0]);
    const double shared = -trigamma(sum_of(p[0]));
    return for_entries(rest.size(), rest.size(), [&](auto i, auto j) {
      return i == j ? parts().beta.fisher({p[0][j], rest[j]})[0] : shared;
    });
  }
  void from_natural(const Vector& natural, Values& values) const override {
    values = {for_entries(1, natural.size(), [&](auto, auto j) { return natural[j] + 1; })};
  }

  void carriers(const Parameters& p, const double* x, std::size_t count,
                Vector& out) const override {
    out.resize(count * p[0].size);
    transpose(x, count, out);
  }
  [[nodiscard]] Summary centre(const Parameters& /*p*/, const Vector& expectation) const override {
    return centre_shares(expectation);
  }
  bool match(const Summary& shares, const std::vector<bool>& /*held*/,
             Values& values) const override {
    values = {match_shares(shares)};
    return true;
  }
  [[nodiscard]] Values sampling_variance(const Parameters& p,
                                         const std::vector<bool>& /*held*/) const override {
    const double coupling = inverse_coupling(p[0]);
    return {for_entries(1, p[0].size, [&](auto, auto j) {
      return (1 + (1 / trigamma(p[0][j]) / coupling)) / trigamma(p[0][j]);
    })};
  }
  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    const double first = sum_of(p[0]);
    const double second = sum_of(q[0]);
    double sum = -shape_divergence(first, second);
    for (std::size_t j = 0; j < p[0].size; ++j)
      sum += parts().gamma.divergence({p[0][j], first}, {q[0][j], second});
    return sum;
  }

 private:
  /// For each entry, the sum of the others.
  static Vector others(const View& alpha) {
    Vector sums(alpha.size);
    std::exclusive_scan(alpha.begin(), alpha.end(), sums.begin(), 0.0);
    double later = 0;
    for (std::size_t j = alpha.size; j-- > 0; later += alpha[j]) sums[j] += later;
    return sums;
  }
};

}  // namespace

Summary centre_shares(const Vector& mean_logs) {
  // Any shares would serve as the means. With the geometric means, the gaps lose no digits.
  const double top = std::ranges::max(mean_logs);
  Vector means = for_entries(1, mean_logs.size(),
                             [&](auto, auto j) { return std::max(mean_logs[j] - top, -600.0); });
  Vector gaps = means;
  exp_each(means);
  const std::size_t largest = std::ranges::max_element(mean_logs) - mean_logs.begin();
  const double others =
      sum_of(std::span(means).first(largest)) + sum_of(std::span(means).subspan(largest + 1));
  for (std::size_t j = 0; j < gaps.size(); ++j)
    gaps[j] = (gaps[j] - (mean_logs[j] - top)) - (top + std::log1p(others));
  return {scaled(1 / (1 + others), means), gaps};
}

/// Newton's method, after Minka (2000), "Estimating a Dirichlet distribution".
Vector match_shares(const Summary& shares) {
  const std::size_t size = shares.mean.size();
  double shortfall = 0;  // of the geometric means' sum
  for (std::size_t j = 0; j < size; ++j) shortfall -= shares.mean[j] * std::expm1(-shares.gap[j]);
  const double spread = shortfall < 0.5 ? -std::log1p(-shortfall) : std::ranges::min(shares.gap);
  const double guess = double(size - 1) / (2 * spread);
  Vector alpha = for_entries(1, size, [&](auto, auto j) {
    const double digamma = std::log(guess * shares.mean[j]) - digamma_gap(guess) - shares.gap[j];
    return digamma < -2.22 ? -1 / (digamma + kEuler) : std::exp(digamma) + 0.5;
  });
  Vector step(size);
  for (int iteration = 0; iteration < 200 && spread > 0; ++iteration) {
    const double total = sum_of(alpha);
    const double shared = digamma_gap(total);
    double pull = 0;  // the sum of the steps without the coupling
    for (std::size_t j = 0; j < size; ++j) {
      const double rest = digamma_gap(alpha[j]) - shared - shares.gap[j];
      const double miss = std::log(shares.mean[j] * total / alpha[j]) + rest;
      step[j] = miss;
      pull += total < 1 ? miss / trigamma(alpha[j])
                        : (alpha[j] * rest) - deviance_part(alpha[j], shares.mean[j] * total) -
                              (lag(alpha[j]) * miss);
    }
    const double coupled = pull / inverse_coupling(alpha);
    double longest = 0;
    for (std::size_t j = 0; j < size; ++j) {
      step[j] = (step[j] + coupled) / trigamma(alpha[j]);
      longest = std::max(longest, std::abs(step[j]) / alpha[j]);
    }
    for (std::size_t j = 0; j < size; ++j) alpha[j] += step[j] * std::min(1.0, 0.7 / longest);
    if (longest < 1e-9) return alpha;
  }
  return Vector(size, kNaN);
}

const Family* make_dirichlet() { return new Dirichlet; }

}  // namespace expfam
