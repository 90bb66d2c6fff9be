// An unknown rate t, whose likelihood is t^count exp(-t amount). Its prior is a gamma; or an
// inverse gamma on 1/t. The canonical count and mean are kept as those two sums.

#include <cmath>

#include "distribution/state.h"
#include "families/vector/parts.h"
#include "models/update/conjugacy.h"

namespace expfam {
namespace {

/// How a likelihood has that form.
struct RateForm {
  /// The unknown parameter is t^power.
  double power = 1;
  /// The names of t and of 1/t.
  std::array<const char*, 2> names;
  /// A row's count, and the mean amount of the rows.
  double count = 1;
  std::function<double(const Summary&)> amount = [](const Summary& s) { return s.mean[0]; };
  /// The mean of an observation is `mean_unit` t^mean_power; 0 where it is not of that form.
  double mean_power = 0;
  double mean_unit = 1;
};

std::optional<RateForm> form_of(const Sampling& l) {
  const std::string unknown = l.unknowns();
  const double first = l.known(0);
  const auto about = [first](const Summary& s) { return (s.mean[0] - first) + s.residual[0]; };
  if (l.is("poisson")) return RateForm{.names = {"rate", "1/rate"}, .mean_power = 1};
  if (l.is("exponential")) return RateForm{.names = {"rate", "mean"}, .mean_power = -1};
  if (l.is("gamma") && unknown == "rate")
    return RateForm{
        .names = {"rate", "scale"}, .count = first, .mean_power = -1, .mean_unit = first};
  if (l.is("invgamma") && unknown == "scale") {
    return RateForm{.names = {"scale", "1/scale"},
                    .count = first,
                    .mean_power = first > 1 ? 1.0 : 0.0,
                    .mean_unit = 1 / (first - 1)};
  }
  if (l.is("pareto")) return RateForm{.names = {"shape", "1/shape"}};
  if (l.is("laplace")) return RateForm{.power = -1, .names = {"1/scale", "scale"}};
  if (l.is("rayleigh")) {
    return RateForm{-0.5, {"1/scale^2", "scale^2"},
                    1,    [](const Summary& s) { return s.mean[0] / 2; },
                    -0.5, std::sqrt(kPi / 2)};
  }
  if (l.is("weibull")) {  // its carrier is in units of the reference's scale
    const double unit = std::pow(l.known(1), first);
    return RateForm{-1 / first, {"1/scale^shape", "scale^shape"},
                    1,          [unit](const Summary& s) { return s.mean[0] * unit; },
                    -1 / first, std::exp(log_gamma(1 + (1 / first)))};
  }
  if ((l.is("normal") && unknown == "sd") || (l.is("lognormal") && unknown == "sdlog")) {
    return RateForm{-0.5, {"precision", "variance"}, 0.5, [about](const Summary& s) {
                      return (s.gap[0] + (about(s) * about(s))) / 2;
                    }};
  }
  if (l.is("invgauss") && unknown == "shape") {
    return RateForm{1, {"shape", "1/shape"}, 0.5, [=](const Summary& s) {
                      return (s.gap[0] + (about(s) * about(s) / (s.mean[0] * first * first))) / 2;
                    }};
  }
  return {};
}

class RatePair final : public NamedPair {
 public:
  RatePair(const Sampling& of, const Distribution& prior, RateForm form)
      : NamedPair(of, prior),
        form_(std::move(form)),
        sign_(prior.family().name() == "gamma" ? 1 : -1) {}

  [[nodiscard]] Values posterior(const Seen& seen) const override {
    const double n = seen.summary.weight;
    if (likelihood.is("poisson"))
      return {{prior_[0][0] + count_in(seen.summary, 0)},
              {prior_[1][0] + (likelihood.sized ? seen.size : n)}};
    return {{prior_[0][0] + (n * form_.count)},
            {prior_[1][0] + (n > 0 ? n * form_.amount(seen.summary) : 0)}};
  }
  [[nodiscard]] Values centre(const Values& belief) const override {
    return with(place(), {std::pow(belief[0][0] / belief[1][0], form_.power)});
  }
  /// Of t, whichever the prior is on.
  [[nodiscard]] Distribution unknown(const Values& belief) const override {
    return member_of(parts().gamma, belief);
  }
  [[nodiscard]] std::optional<MeanMap> mean_map() const override {
    if (likelihood.is("pareto")) {
      const double m = likelihood.known(0);
      return MeanMap{
          [m](double t) { return t > 1 ? m * t / (t - 1) : kInfinity; },
          [m](double x) { return x > m ? 1 / (1 - (m / x)) : kInfinity; },
          [m](double t) { return t > 1 ? std::log(m) - (2 * std::log(t - 1)) : kInfinity; }, false};
    }
    const double c = form_.mean_unit;
    const double k = form_.mean_power;
    if (k == 0) return {};
    return MeanMap{
        [=](double t) { return c * std::pow(t, k); },
        [=](double m) { return std::pow(std::max(m, 0.0) / c, 1 / k); },
        [=](double t) { return std::log(c * std::abs(k)) + (k == 1 ? 0 : (k - 1) * std::log(t)); },
        k > 0};
  }

 private:
  [[nodiscard]] std::size_t place() const { return likelihood.reference.size() - 1; }
  [[nodiscard]] Values mean_member(const Values& belief) const override {
    if (!likelihood.is("poisson")) return centre(belief);
    return with(
        0, {std::max(belief[0][0] / belief[1][0] * std::exp(-digamma_gap(belief[0][0])), 1e-290)});
  }
  [[nodiscard]] Vector point_of(const Values& member) const override {
    return {std::pow(member[place()][0], sign_ / form_.power)};
  }
  [[nodiscard]] std::optional<Distribution> predictive(const Values& belief) const override {
    const double shape = belief[0][0];
    const double rate = belief[1][0];
    if (likelihood.is("poisson"))
      return member_of("negbinomial", {{shape}, {rate / (rate + 1)}, {std::log(rate)}});
    if (likelihood.is("exponential")) return member_of("lomax", belief);
    if (likelihood.is("normal"))
      return member_of("studentt", {{2 * shape}, {likelihood.known(0)}, {std::sqrt(rate / shape)}});
    return {};
  }
  [[nodiscard]] std::vector<std::pair<std::string, Distribution>> marginals(
      const Values& belief) const override {
    return {{form_.names[sign_ > 0 ? 0 : 1], member_of(family_, belief)}};
  }

  RateForm form_;
  /// 1 for a prior on t, and -1 for one on 1/t.
  double sign_;
};

}  // namespace

std::unique_ptr<Conjugacy> rate_pair(const Sampling& likelihood, const Distribution& prior) {
  const std::string& name = prior.family().name();
  const std::optional<RateForm> form = form_of(likelihood);
  // Where t is itself the parameter, a prior on its reciprocal would be taken for one on t.
  const bool reciprocal = form && name == "invgamma" && form->names[1][0] != '1';
  if (!form || !((name == "gamma" && !likelihood.is("laplace")) || reciprocal)) return {};
  return std::make_unique<RatePair>(likelihood, prior, *form);
}

}  // namespace expfam
