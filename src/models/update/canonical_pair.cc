// The canonical prior of Diaconis and Ylvisaker (1979), "Conjugate priors for exponential
// families": a density in the natural parameters that is exp(-count KL(centre || member)), up to a
// factor that is found by quadrature. A belief is its centre's parameters, and then the count.

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "distribution/state.h"
#include "families/chart.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/update/conjugacy.h"
#include "models/update/marginal.h"

namespace expfam {
namespace {

class CanonicalPair final : public Conjugacy {
 public:
  CanonicalPair(const Sampling& of, const Distribution& centre, double count)
      : Conjugacy(of),
        family_(of.family()),
        size_(of.candidate.held.size()),
        stable_(!std::isnan(family_.divergence(centre.state().views, centre.state().views))) {
    prior_ = centre.state().views.values(size_);
    prior_.push_back({count});
    imagined_ = family_.centre(of.reference, centre.expectation().values);
    // The variance of the first statistic, which the expectations lose far from 0.
    if (family_.facts().gap == Gap::kSquare && imagined_.mean.size() == 1)
      imagined_.gap = {centre.fisher().values[0]};
    imagined_.weight = count;
    imagined_.residual.resize(imagined_.mean.size());
    if (family_.facts().space == Space::kCircle) imagined_.gap.resize(2);  // only their sum matters
    for (std::size_t k = 0; k < size_; ++k) {
      if (!of.candidate.held[k]) unknown_.push_back(k);
    }
  }

  [[nodiscard]] Values posterior(const Seen& seen) const override {
    if (seen.summary.weight == 0) return prior_;
    Summary all = imagined_;
    all.merge(seen.summary, family_.facts().gap);
    Values belief = likelihood.candidate.values;
    const std::vector<bool> fixed = fixed_only();
    if (!family_.match(all, fixed, belief)) {
      belief = Parameters(prior_).values(size_);
      if (minimise_loss(family_, belief, fixed, canonical_loss(family_, all.mean)).empty())
        throw NoAnswerError("the posterior's centre could not be found");
    }
    belief.resize(size_);
    belief.push_back({all.weight});
    return belief;
  }
  [[nodiscard]] Values centre(const Values& belief) const override {
    Values member = Parameters(belief).values(size_);
    for (std::size_t k = 0; k < size_; ++k) {
      if (likelihood.candidate.held[k]) member[k] = likelihood.candidate.values[k];
    }
    if (fixed_only() != likelihood.candidate.held)
      minimise_loss(family_, member, likelihood.candidate.held, loss_of(belief));
    return member_of(family_, std::move(member)).state().values;
  }
  [[nodiscard]] double log_kernel(const Values& belief, const Values& member) const override {
    return -belief.back()[0] * loss_of(belief).value(member);
  }
  [[nodiscard]] double log_normaliser(const Values& belief) const override {
    return marginal(belief, 0).log_total;
  }

  [[nodiscard]] Averaged average(const Seen& seen) const override {
    const Values belief = posterior(seen);
    const double count = belief.back()[0];
    Values member = centre(belief);
    // The canonical form differs by a constant. It is quicker, and serves unless it cancels.
    const Loss quick =
        canonical_loss(family_, family_.expectation(Parameters(belief).values(size_)));
    const Loss loss =
        quick.cancelling(member) * std::max(count, 1.0) < 1e6 ? quick : loss_of(belief);
    Marginal found = integrate_belief(family_, member, unknown_, loss, count, true);
    found.log_total += count * (loss.value(member) - loss_of(belief).value(member));
    const double mean_loss = found.means.back();
    found.means.pop_back();
    family_.from_natural(found.means, member);
    member = member_of(family_, std::move(member)).state().values;
    return {member, mean_loss - loss.value(member), found.log_total};
  }

  [[nodiscard]] std::pair<std::string, std::vector<Argument>> spell(
      const Values& belief) const override {
    std::vector<Argument> parameters{{"count", belief.back()[0]}};
    for (std::size_t k = 0; k < size_; ++k)
      parameters.push_back({family_.facts().parameters[k].name, belief[k][0]});
    return {"canonical", parameters};
  }
  void describe(const Values& belief, double level, GroupPosterior& result) const override {
    std::tie(result.family, result.parameters) = spell(belief);
    for (std::size_t j = 0; j < unknown_.size(); ++j) {
      result.intervals.push_back(
          marginal(belief, j).credible(family_.facts().parameters[unknown_[j]].name, level));
    }
  }

  [[nodiscard]] Vector densities(const Values& belief, std::size_t j,
                                 const Vector& x) const override {
    const Marginal found = marginal(belief, j);
    return for_entries(1, x.size(), [&](auto, auto i) { return found.density(x[i]); });
  }

 private:
  [[nodiscard]] std::vector<bool> fixed_only() const {
    std::vector<bool> fixed;
    for (const Parameter& parameter : family_.facts().parameters)
      fixed.push_back(parameter.role >= Role::kFixed);
    return fixed;
  }

  [[nodiscard]] Loss loss_of(const Values& belief) const {
    const Values centre = Parameters(belief).values(size_);
    if (!stable_) return canonical_loss(family_, family_.expectation(centre));
    return {[&family = family_, centre](const Parameters& member) {
      return family.divergence(centre, member);
    }};
  }

  [[nodiscard]] Marginal marginal(const Values& belief, std::size_t j) const {
    std::vector<std::size_t> order = unknown_;
    std::swap(order[0], order[j]);
    return integrate_belief(family_, centre(belief), order, loss_of(belief), belief.back()[0]);
  }

  const Family& family_;
  std::size_t size_;
  /// Whether the family has a divergence that does not cancel.
  bool stable_;
  Values prior_;
  /// The prior, as a summary of imagined points.
  Summary imagined_;
  std::vector<std::size_t> unknown_;
};

}  // namespace

std::unique_ptr<Conjugacy> canonical_pair(const Sampling& likelihood, std::vector<Argument> prior) {
  const Family& family = likelihood.family();
  const std::vector<Parameter>& parameters = family.facts().parameters;
  if (family.facts().space > Space::kIntegers || likelihood.sized ||
      std::ranges::count(likelihood.candidate.held, false) > 2) {
    refuse(
        "the canonical prior is for one or two unknown numbers of a family of single numbers, with "
        "no trials or exposure; not for this {}",
        family.name());
  }
  const auto count = std::ranges::find(prior, "count", &Argument::name);
  if (count == prior.end() || !count->value.shape.empty() ||
      !mend(Domain::kPositive, count->value.values).empty()) {
    refuse(
        "the canonical prior needs a positive count, the number of observations that it is worth, "
        "and the parameters of the {} at its centre",
        family.name());
  }
  const double worth = count->value[0];
  prior.erase(count);
  const bool by_expectation = std::ranges::count(prior, "expectation", &Argument::name) +
                                  std::ranges::count(prior, "natural", &Argument::name) >
                              0;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const bool fixed = parameters[k].role >= Role::kFixed;
    const bool named = std::ranges::count(prior, parameters[k].name, &Argument::name) > 0;
    if (likelihood.candidate.held[k] && !named && (fixed || !by_expectation))
      prior.push_back({parameters[k].name, likelihood.known(k)});
  }
  const Distribution centre(family, std::move(prior));
  const Law law = single_law(centre, "the prior");
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (parameters[k].role >= Role::kFixed && law.parameters[k][0] != likelihood.known(k))
      refuse("the prior's {} is not the likelihood's", parameters[k].name);
  }
  if (law.support().lower == law.support().upper)
    refuse("the canonical prior cannot be normalised around a centre that has only one value");
  return std::make_unique<CanonicalPair>(likelihood, centre, worth);
}

}  // namespace expfam
