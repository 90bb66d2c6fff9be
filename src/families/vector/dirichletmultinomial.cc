// Negative binomial counts of one chance, given that their sum is n. Any chance would do; with that
// whose mean sum is n, the parts are small and do not cancel.

#include "families/vector/chances.h"
#include "families/vector/parts.h"

namespace expfam {
namespace {

class DirichletMultinomial final : public Family {
 public:
  DirichletMultinomial()
      : Family({.title = "DirichletMultinomial",
                .parameters = {{"n", Domain::kCount, Role::kFixed}, {"alpha", Domain::kPositives}},
                .space = Space::kCounts,
                .exponential = false,
                .limit = "multinomial"}) {}

  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    const View& alpha = p[kAlpha];
    const std::size_t step = p.vary() ? 1 : 0;
    Block total;
    Block chance;
    Block logit;
    const std::size_t members = step == 0 ? 1 : out.size();
    for (std::size_t i = 0; i < members; ++i) {
      const double n = p[kN][i * p[kN].step];
      total[i] = sum_of({alpha.values + (i * alpha.step), alpha.size});
      chance[i] = total[i] / (total[i] + n);
      logit[i] = total[i] / n;
    }
    log_each(std::span(logit).first(members));
    const Vector sizes = for_entries(members, alpha.size,
                                     [&](auto i, auto j) { return alpha[(i * alpha.step) + j]; });
    const Vector chances =
        for_entries(members, alpha.size, [&](auto i, auto) { return chance[i]; });
    const Vector logits = for_entries(members, alpha.size, [&](auto i, auto) { return logit[i]; });
    given_sum({parts().negbinomial,
               {View::each(sizes.data()), View::each(chances.data()), View::each(logits.data())}},
              {parts().negbinomial,
               {{total.data(), 1, step}, {chance.data(), 1, step}, {logit.data(), 1, step}}},
              p[kN], p.vary(), 0, x, alpha.size, out);
  }
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    draw_counts(p[kN], p[kAlpha], true, stream, out);
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    const double n = p[kN][0];
    const std::span alpha(p[kAlpha]);
    const double total = sum_of(alpha);
    if (which == Moment::kMean) return scale_into(n / total, alpha, out);
    if (which == Moment::kVariance)
      return share_covariance(alpha, n * (total + n) / (total + 1), out);
    const double chance = total / (total + n);
    const double logit = std::log(total / n);
    out[0] = Law{parts().negbinomial, {total, chance, logit}}(Function::kLogPdf, n);
    for (std::size_t j = 0; j < alpha.size(); ++j) {
      const double others = sum_of(alpha.first(j)) + sum_of(alpha.subspan(j + 1));
      out[0] += mean_surprise({parts().betabinomial, {n, alpha[j], others}},
                              {parts().negbinomial, {alpha[j], chance, logit}});
    }
  }
  [[nodiscard]] std::vector<Values> starts(const Sample& sample,
                                           const Values& some) const override {
    Vector counts(sample.width);
    for (std::size_t k = 0; k < sample.size * sample.width; ++k)
      counts[k % sample.width] += sample.weight(k / sample.width) * sample.points[k];
    return {{some[kN], scaled(double(sample.width) / sum_of(counts), counts)}};
  }

 private:
  enum Entry : std::uint8_t { kN, kAlpha };
};

}  // namespace

const Family* make_dirichletmultinomial() { return new DirichletMultinomial; }

}  // namespace expfam
