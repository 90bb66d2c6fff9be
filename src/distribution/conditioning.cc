// A distribution given an interval, and a multivariate normal given or without some coordinates.

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "base/text.h"
#include "distribution/state.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/square.h"
#include "linalg/vectors.h"

namespace expfam {
namespace {

/// Beyond this logarithm of an interval's probability, rounding costs its density over 1e-7.
constexpr double kRemotest = -1e9;

FamilyFacts restricted_facts(FamilyFacts facts) {
  facts.exponential = false;
  if (facts.space == Space::kCircle) facts.space = Space::kLine;
  return facts;
}

/// One member of `base`, on an interval inside its support. It takes that member's parameters.
class Restricted final : public Family {
 public:
  Restricted(const Law& base, Interval ends)
      : Family(restricted_facts(base.family.facts())),
        base_(base.family),
        ends_(ends),
        low_(cut(base, ends.lower - (facts().discrete() ? 1 : 0))),
        high_(cut(base, ends.upper)),
        log_mass_(log_mass(base, low_, high_)) {}

  [[nodiscard]] double log_mass() const { return log_mass_; }

  void support(const Parameters& /*p*/, std::span<double> lower, double* upper) const override {
    std::ranges::fill(lower, ends_.lower);
    std::fill_n(upper, lower.size(), ends_.upper);
  }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    base_.log_density(p, x, out);
    for (double& value : out) value -= log_mass_;
  }
  void tail(const Parameters& p, const double* x, Tails out) const override {
    const Law base{base_, p};
    const std::size_t count = out.log_part.size();
    Block below;
    Block above;
    base.evaluate(Function::kLogCdf, x, {below.data(), count});
    base.evaluate(Function::kLogSf, x, {above.data(), count});
    for (std::size_t i = 0; i < count; ++i) {
      const Cut here{x[i], below[i], above[i]};
      const double lower = log_mass(base, low_, here) - log_mass_;
      out.upper[i] = lower > -kLogTwo ? 1 : 0;
      out.log_part[i] = lower > -kLogTwo ? log_mass(base, here, high_) - log_mass_ : lower;
      out.factor[i] = 1;
    }
  }
  bool quantile(const Parameters& p, const double* levels, bool above,
                std::span<double> out) const override {
    const bool from_above = low_.log_above < high_.log_below;
    const double outside = std::exp(from_above ? high_.log_above : low_.log_below);
    Block moved{};
    for (std::size_t i = 0; i < out.size(); ++i) {
      moved[i] = std::min(
          1.0, outside + (std::exp(log_mass_) * (above == from_above ? levels[i] : 1 - levels[i])));
    }
    base_.quantile(p, moved.data(), from_above, out);
    for (double& x : out) x = x >= ends_.lower && x <= ends_.upper ? x : kNaN;
    return false;
  }

 private:
  /// A point, with the logarithms of the base's cdf and sf there.
  struct Cut {
    double x;
    double log_below;
    double log_above;
  };

  static Cut cut(const Law& base, double x) {
    return {x, base(Function::kLogCdf, x), base(Function::kLogSf, x)};
  }

  /// log P(from < X <= to): a difference of the smaller tails, or by quadrature if that cancels.
  static double log_mass(const Law& base, const Cut& from, const Cut& to) {
    const bool below = to.log_below < from.log_above;
    const double larger = below ? to.log_below : from.log_above;
    const double gap = larger - (below ? from.log_below : to.log_above);
    if (larger == -kInfinity) return larger;
    if (!(gap < std::min(0.5, 1e-3 * (1 - larger)))) return larger + std::log(-std::expm1(-gap));
    return base.mass_between(base.line(), from.x, to.x).log();
  }

  const Family& base_;
  Interval ends_;
  Cut low_;
  Cut high_;
  double log_mass_;
};

Law normal_law(const Distribution& distribution, std::string_view purpose,
               const std::vector<std::size_t>& coordinates) {
  const Law law = single_law(distribution, purpose);
  if (law.family.name() != "mvnormal")
    refuse("{} is for mvnormal, not {}", purpose, law.family.name());
  std::vector<bool> seen(law.width());
  for (const std::size_t k : coordinates) {
    if (k >= seen.size())
      refuse("{}: there is no coordinate {}; they run from 0 to {}", purpose, k, seen.size() - 1);
    if (seen[k]) refuse("{}: the coordinate {} is named twice", purpose, k);
    seen[k] = true;
  }
  return law;
}

Vector block_of(const View& matrix, const std::vector<std::size_t>& order) {
  const std::size_t d = side_of(matrix.size);
  return for_entries(order.size(), order.size(),
                     [&](auto i, auto j) { return matrix[(order[i] * d) + order[j]]; });
}

Distribution normal_of(const Family& family, Vector mean, Vector cov) {
  const std::size_t d = mean.size();
  return {family, {{"", std::move(mean)}, {"", {{d, d}, std::move(cov)}}}};
}

}  // namespace

Distribution Distribution::between(double lower, double upper) const {
  const Law law = single_law(*this, "between");
  if (!law.family.facts().univariate())
    refuse("between is for a distribution of single numbers, not {}", law.family.name());
  if (!(lower <= upper))
    refuse("between: the lower end {} is not below the upper end {}", lower, upper);
  const auto state = std::make_shared<State>(family(), state_->values);
  state->bounds = {std::max(lower, state_->bounds.lower), std::min(upper, state_->bounds.upper)};
  const bool integers = law.family.facts().discrete();
  const Interval support = law.support();
  const Interval ends{std::max(integers ? std::ceil(lower) : lower, support.lower),
                      std::min(integers ? std::floor(upper) : upper, support.upper)};
  const bool empty =
      integers ? ends.lower > ends.upper || ends.lower == kInfinity : ends.lower >= ends.upper;
  const auto restricted = empty ? nullptr : std::make_shared<Restricted>(state->law(), ends);
  if (empty || (restricted->log_mass() == -kInfinity && integers))
    refuse("between: {} has no probability from {} to {}", to_text(*this, 6), lower, upper);
  if (!(restricted->log_mass() > kRemotest)) {
    throw NoAnswerError(compose(
        "between: the probability from {} to {} is exp({:.3g}), too small to divide by accurately",
        lower, upper, restricted->log_mass()));
  }
  state->restricted = restricted;
  return Distribution(state);
}

std::optional<Interval> Distribution::bounds() const {
  return state_->restricted ? std::optional(state_->bounds) : std::nullopt;
}

Distribution Distribution::marginal(const std::vector<std::size_t>& kept) const {
  const Law law = normal_law(*this, "marginal", kept);
  if (kept.empty()) refuse("marginal needs at least one coordinate");
  return normal_of(
      law.family,
      for_entries(1, kept.size(), [&](auto, auto j) { return law.parameters[0][kept[j]]; }),
      block_of(law.parameters[1], kept));
}

/// With the known coordinates first, the rest of the Cholesky factor is that of the result.
Distribution Distribution::given(const std::map<std::size_t, double>& known) const {
  std::vector<std::size_t> order;
  for (const auto& [k, value] : known) {
    if (!std::isfinite(value)) refuse("given: coordinate {} must be finite, not {}", k, value);
    order.push_back(k);
  }
  const Law law = normal_law(*this, "given", order);
  const std::size_t d = law.width();
  const std::size_t fixed = order.size();
  if (fixed == d) refuse("given must leave at least one coordinate");
  for (std::size_t k = 0; k < d; ++k) {
    if (!known.contains(k)) order.push_back(k);
  }
  const Vector root = lower_root(block_of(law.parameters[1], order));
  if (root.empty()) throw NoAnswerError("given: the coordinates are dependent up to rounding");
  Vector z;
  Vector mean;
  for (std::size_t i = 0; i < d; ++i) {
    const double expected =
        law.parameters[0][order[i]] + std::inner_product(z.begin(), z.end(), &root[i * d], 0.0);
    i < fixed ? z.push_back((known.at(order[i]) - expected) / root[i * (d + 1)])
              : mean.push_back(expected);
  }
  return normal_of(law.family, mean,
                   times_transpose(for_entries(d - fixed, d - fixed, [&](auto i, auto j) {
                     return root[((fixed + i) * d) + fixed + j];
                   })));
}

}  // namespace expfam
