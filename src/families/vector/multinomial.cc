// Poisson counts with the means n p, given that their sum is n.

#include "families/vector/chances.h"
#include "families/vector/parts.h"

namespace expfam {
namespace {

class Multinomial final : public Family {
 public:
  Multinomial()
      : Family({.title = "Multinomial",
                .parameters = {{"n", Domain::kCount, Role::kFixed}, {"p", Domain::kChances}},
                .space = Space::kCounts}) {}

  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    const std::size_t width = p[kP].size;
    const auto entry = [&](std::size_t k, std::size_t i, std::size_t j) {
      return p[k][(i * p[k].step) + j];
    };
    const auto underflowed = [&](auto i, auto j) {
      return p.size() > kLogs && entry(kP, i, j) == 0;
    };
    const Vector rates = for_entries(p.vary() ? out.size() : 1, width, [&](auto i, auto j) {
      return entry(kN, i, 0) * (underflowed(i, j) ? kSmallest : entry(kP, i, j));
    });
    given_sum({parts().poisson, {View::each(rates.data())}}, {parts().poisson, {p[kN]}}, p[kN],
              p.vary(), 0, x, width, out);
    for (std::size_t k = 0; p.size() > kLogs && k < out.size() * width; ++k) {
      if (x[k] > 0 && underflowed(k / width, k % width)) {
        out[k / width] += x[k] * (entry(kLogs, k / width, k % width) - std::log(kSmallest));
      }
    }
  }
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    draw_counts(p[kN], p[kP], false, stream, out);
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    const double n = p[kN][0];
    if (which == Moment::kVariance) return share_covariance(p[kP], n, out);
    if (which == Moment::kMean) return scale_into(n, p[kP], out);
    out[0] = Law{parts().poisson, {n}}(Function::kLogPdf, n);
    for (const double chance : p[kP])
      out[0] += mean_surprise({parts().binomial, {n, chance}}, {parts().poisson, {n * chance}});
  }

  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    carriers(p, x, count, out);
    out.erase(out.begin(), out.begin() + count);
  }
  void log_base(const Parameters& p, const double* x, std::span<double> out) const override {
    for (double& value : out) {
      value = log_gamma(p[kN][0] + 1);
      for (std::size_t j = 0; j < p[kP].size; ++j) value -= log_gamma(*x++ + 1);
    }
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    return Chances::of(p, kP).natural();
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    return 0 - (p[kN][0] * Chances::of(p, kP).logs[0]);
  }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    return Chances::of(p, kP).expectation(p[kN][0]);
  }
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    return Chances::of(p, kP).fisher(p[kN][0]);
  }
  void from_natural(const Vector& natural, Values& values) const override {
    const Chances chances = Chances::from_natural(natural);
    values = {values[kN], chances.p, chances.logs};
  }

  void carriers(const Parameters& p, const double* x, std::size_t count,
                Vector& out) const override {
    out.resize(count * p[kP].size);
    transpose(x, count, out);
  }
  [[nodiscard]] Summary centre(const Parameters& p, const Vector& expectation) const override {
    return {scaled(p[kN][0], Chances::from_expectation(expectation, p[kN][0]).p)};
  }
  bool match(const Summary& counts, const std::vector<bool>& /*held*/,
             Values& values) const override {
    values = {values[kN], for_entries(1, counts.mean.size(), [&](auto, auto j) {
                return counts.mean[j] / values[kN][0];
              })};
    return true;
  }
  [[nodiscard]] Values sampling_variance(const Parameters& p,
                                         const std::vector<bool>& /*held*/) const override {
    return {{}, Chances::of(p, kP).sampling_variance(p[kN][0])};
  }
  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    return p[kN][0] == 0 ? 0 : p[kN][0] * Chances::of(p, kP).divergence(Chances::of(q, kP));
  }
  [[nodiscard]] double log_overlap(const Parameters& p, const Parameters& q,
                                   double alpha) const override {
    return p[kN][0] == 0 ? 0 : p[kN][0] * Chances::of(p, kP).log_overlap(Chances::of(q, kP), alpha);
  }

 private:
  enum Entry : std::uint8_t { kN, kP, kLogs };
};

}  // namespace

const Family* make_multinomial() { return new Multinomial; }

}  // namespace expfam
