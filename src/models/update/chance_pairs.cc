// Unknown probabilities. The canonical count and mean are kept as a count for each outcome.

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "distribution/state.h"
#include "families/vector/parts.h"
#include "models/update/conjugacy.h"

namespace expfam {
namespace {

class BetaPair final : public NamedPair {
 public:
  BetaPair(const Sampling& of, const Distribution& prior)
      : NamedPair(of, prior),
        waits_(of.is("geometric") || of.is("negbinomial")),
        place_(of.reference.size() - 1),
        each_(place_ == 0 || of.sized ? 1 : of.known(0)) {}

  [[nodiscard]] Values posterior(const Seen& seen) const override {
    const double counted = count_in(seen.summary, 0);
    const double fixed = likelihood.sized ? seen.size : each_ * seen.summary.weight;
    return {{prior_[0][0] + (waits_ ? fixed : counted)},
            {prior_[1][0] + (waits_ ? counted : fixed - counted)}};
  }
  [[nodiscard]] Values centre(const Values& belief) const override {
    return with(place_,
                {std::clamp(belief[0][0] / (belief[0][0] + belief[1][0]), 1e-290, 1 - kEpsilon)});
  }
  [[nodiscard]] std::optional<MeanMap> mean_map() const override {
    const double c = each_;
    if (!waits_)
      return MeanMap{[c](double p) { return c * p; }, [c](double m) { return m / c; },
                     [c](double) { return std::log(c); }};
    return MeanMap{[c](double p) { return c * (1 - p) / p; },
                   [c](double m) { return m > 0 ? c / (c + m) : 1; },
                   [c](double p) { return std::log(c) - (2 * std::log(p)); }, false};
  }

 private:
  [[nodiscard]] Values mean_member(const Values& belief) const override {
    const double yes = belief[0][0];
    const double no = belief[1][0];
    const double log_q = -digamma_step(no, yes);
    const double p =
        waits_ ? -std::expm1(log_q) : 1 / (1 + std::exp(log_q + digamma_step(yes, no)));
    return with(place_, {std::clamp(p, 1e-290, 1 - kEpsilon)});
  }
  [[nodiscard]] Vector point_of(const Values& member) const override { return member[place_]; }
  [[nodiscard]] std::optional<Distribution> predictive(const Values& belief) const override {
    if (waits_) return {};
    if (place_ > 0) return member_of("betabinomial", {{each_}, belief[0], belief[1]});
    return member_of("bernoulli", {{belief[0][0] / (belief[0][0] + belief[1][0])}});
  }
  [[nodiscard]] std::vector<std::pair<std::string, Distribution>> marginals(
      const Values& belief) const override {
    return {{"p", member_of(family_, belief)}};
  }

  /// Whether an observation counts the failures before `each_` successes, and not those in `each_`
  /// trials.
  bool waits_;
  std::size_t place_;
  double each_;
};

class DirichletPair final : public NamedPair {
 public:
  using NamedPair::NamedPair;

  [[nodiscard]] Values posterior(const Seen& seen) const override {
    return {for_entries(1, prior_[0].size(),
                        [&](auto, auto j) { return prior_[0][j] + count_in(seen.summary, j); })};
  }
  [[nodiscard]] Values centre(const Values& belief) const override {
    return with(place(), scaled(1 / sum_of(belief[0]), belief[0]));
  }

 private:
  [[nodiscard]] std::size_t place() const { return likelihood.is("multinomial") ? 1 : 0; }
  [[nodiscard]] Values mean_member(const Values& belief) const override {
    Vector p = belief[0];
    for (double& alpha : p) alpha = std::max(alpha * std::exp(-digamma_gap(alpha)), 1e-280);
    return with(place(), scaled(1 / sum_of(p), p));
  }
  [[nodiscard]] Vector point_of(const Values& member) const override { return member[place()]; }
  [[nodiscard]] std::optional<Distribution> predictive(const Values& belief) const override {
    if (place() == 1) return member_of("dirichletmultinomial", {{likelihood.known(0)}, belief[0]});
    return member_of("categorical", {scaled(1 / sum_of(belief[0]), belief[0])});
  }
  [[nodiscard]] std::vector<std::pair<std::string, Distribution>> marginals(
      const Values& belief) const override {
    const std::span alpha(belief[0]);
    Vector later(alpha.size());
    std::exclusive_scan(alpha.rbegin(), alpha.rend(), later.rbegin(), 0.0);
    std::vector<std::pair<std::string, Distribution>> all;
    double earlier = 0;
    for (std::size_t j = 0; j < alpha.size(); earlier += alpha[j++]) {
      all.emplace_back(compose("p[{}]", j),
                       member_of(parts().beta, {{alpha[j]}, {earlier + later[j]}}));
    }
    return all;
  }
};

}  // namespace

std::unique_ptr<Conjugacy> chance_pair(const Sampling& likelihood, const Distribution& prior) {
  const std::string& name = prior.family().name();
  const Space space = likelihood.family().facts().space;
  if (!likelihood.builtin || likelihood.unknowns() != "p") return {};
  if (name == "beta" && space == Space::kIntegers)
    return std::make_unique<BetaPair>(likelihood, prior);
  if (name != "dirichlet" || space == Space::kIntegers) return {};
  if (prior.state().dimension != likelihood.candidate.values.back().size()) {
    refuse("the dirichlet prior has {} entries, but the multinomial has {} columns",
           prior.state().dimension, likelihood.candidate.values.back().size());
  }
  return std::make_unique<DirichletPair>(likelihood, prior);
}

}  // namespace expfam
