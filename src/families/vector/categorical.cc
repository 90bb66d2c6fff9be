#include "families/vector/chances.h"
#include "families/vector/parts.h"

namespace expfam {
namespace {

class Categorical final : public Family {
 public:
  Categorical()
      : Family({.title = "Categorical",
                .parameters = {{"p", Domain::kChances}},
                .space = Space::kOutcomes}) {}

  void prepare(Values& values) const override {
    const Chances chances = Chances::of(values, kP);
    const Vector& logs = chances.logs;
    const std::size_t size = logs.size();
    values = {chances.p, logs, Vector(size), Vector(size), {0, double(size - 1)}};
    std::inclusive_scan(chances.p.begin(), chances.p.end(), values[kBelow].begin());
    std::exclusive_scan(chances.p.rbegin(), chances.p.rend(), values[kAbove].rbegin(), 0.0);
    while (logs[std::size_t(values[kEnds][0])] == -kInfinity) ++values[kEnds][0];
    while (logs[std::size_t(values[kEnds][1])] == -kInfinity) --values[kEnds][1];
  }
  void support(const Parameters& p, std::span<double> lower, double* upper) const override {
    std::ranges::fill(lower, p[kEnds][0]);
    std::fill_n(upper, lower.size(), p[kEnds][1]);
  }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = p[kLogs][index(x[i])];
  }
  void tail(const Parameters& p, const double* x, Tails out) const override {
    for (std::size_t i = 0; i < out.log_part.size(); ++i) {
      const std::size_t k = index(x[i]);
      const bool upper = p[kAbove][k] < p[kBelow][k];
      out.upper[i] = upper ? 1 : 0;
      out.factor[i] = p[upper ? kAbove : kBelow][k];
      out.log_part[i] = 0;
      if (out.factor[i] > 1e-290 || std::isnan(x[i])) continue;
      const std::span logs =
          upper ? std::span(p[kLogs]).subspan(k + 1) : std::span(p[kLogs]).first(k + 1);
      out.log_part[i] = std::ranges::max(logs);
      out.factor[i] = 0;
      for (const double log : logs) out.factor[i] += std::exp(log - out.log_part[i]);
    }
  }
  bool quantile(const Parameters& p, const double* levels, bool above,
                std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = double(above ? std::ranges::lower_bound(p[kAbove], levels[i], std::greater()) -
                                  p[kAbove].begin()
                            : std::ranges::lower_bound(p[kBelow], levels[i]) - p[kBelow].begin());
    }
    return false;
  }

  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    out = for_entries(p[kP].size - 1, count,
                      [&](auto j, auto i) { return x[i] == double(j + 1) ? 1 : 0; });
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    return Chances::of(p, kP).natural();
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override { return 0 - p[kLogs][0]; }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    return Chances::of(p, kP).expectation(1);
  }
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    return Chances::of(p, kP).fisher(1);
  }
  void from_natural(const Vector& natural, Values& values) const override {
    const Chances chances = Chances::from_natural(natural);
    values = {chances.p, chances.logs};
  }

  [[nodiscard]] Summary summarise(const Parameters& p, const Sample& sample) const override {
    Vector counts(p[kP].size);
    for (std::size_t i = 0; i < sample.size; ++i)
      counts[index(sample.points[i])] += sample.weight(i);
    const double total = sum_of(counts);
    for (double& count : counts) count /= total;
    return {.mean = counts, .weight = total, .residual = Vector(counts.size())};
  }
  [[nodiscard]] Summary centre(const Parameters& /*p*/, const Vector& expectation) const override {
    return {Chances::from_expectation(expectation, 1).p};
  }
  bool match(const Summary& shares, const std::vector<bool>& /*held*/,
             Values& values) const override {
    values = {shares.mean};
    return true;
  }
  [[nodiscard]] Values sampling_variance(const Parameters& p,
                                         const std::vector<bool>& /*held*/) const override {
    return {Chances::of(p, kP).sampling_variance(1)};
  }
  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    return Chances::of(p, kP).divergence(Chances::of(q, kP));
  }
  [[nodiscard]] double log_overlap(const Parameters& p, const Parameters& q,
                                   double alpha) const override {
    return Chances::of(p, kP).log_overlap(Chances::of(q, kP), alpha);
  }

 private:
  enum Entry : std::uint8_t { kP, kLogs, kBelow, kAbove, kEnds };

  static std::size_t index(double x) { return x > 0 ? std::size_t(x) : 0; }
};

}  // namespace

const Family* make_categorical() { return new Categorical; }

}  // namespace expfam
