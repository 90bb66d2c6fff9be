#include "models/update/conjugacy.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "distribution/state.h"
#include "families/domains.h"

namespace expfam {
namespace {

Candidate candidate_for(const Spec& spec, const Family* own_family, std::size_t width,
                        std::size_t outcomes, bool sized) {
  const Family& family = own_family != nullptr ? *own_family : find_family(spec.name);
  if (!family.facts().exponential)
    refuse("{} is not an exponential family, so it has no conjugate prior", family.name());
  std::vector<Argument> known = spec.arguments;
  if (sized && family.name() == "binomial") {
    if (!known.empty())
      refuse("binomial takes its trials from a column here, so nothing of it can be given");
    known.push_back({"n", 0x1p53});
  }
  if (family.facts().space == Space::kCounts && known.empty())
    refuse("{0} needs its n, as in '{0}(n=6)'", family.name());
  const Vector point(width, double(outcomes) - 1);
  return {family, std::move(known), Observed({point.data(), 1, width})};
}

}  // namespace

Sampling::Sampling(const Spec& spec, const Family* own_family, std::size_t width,
                   std::size_t outcomes, bool has_sizes)
    : candidate(candidate_for(spec, own_family, width, outcomes, has_sizes)),
      reference(candidate.values),
      builtin(own_family == nullptr),
      sized(has_sizes) {
  const std::vector<Parameter>& parameters = family().facts().parameters;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (parameters[k].role >= Role::kFixed && !candidate.held[k]) {
      refuse("{0} has a conjugate prior only if its {1} is known, as in '{0}({1}=2)'",
             family().name(), parameters[k].name);
    }
  }
  if (unknowns().empty())
    refuse("every parameter of the likelihood {} is given, so there is nothing to learn",
           family().name());
  family().prepare(reference);
}

std::string Sampling::unknowns() const {
  std::vector<std::string> names;
  for (std::size_t k = 0; k < candidate.held.size(); ++k) {
    if (!candidate.held[k]) names.push_back(family().facts().parameters[k].name);
  }
  return join(names);
}

Distribution Conjugacy::unknown(const Values& /*belief*/) const {
  throw std::logic_error("there is no one unknown");
}

void Conjugacy::merge(Seen& seen, const Seen& more) const {
  if (seen.summary.weight == 0 || more.summary.weight == 0) {
    if (seen.summary.weight == 0) seen = more;
    return;
  }
  Seen both = seen;
  both.summary.merge(more.summary, likelihood.family().facts().gap);
  both.size += more.size;
  const Values member = centre(posterior(both));
  const auto kernel = [&](const Seen& rows) { return log_kernel(posterior(rows), member); };
  both.log_mass += more.log_mass + ((kernel(seen) - kernel(both)) + (kernel(more) - kernel({})));
  seen = std::move(both);
}

double Conjugacy::log_evidence(const Seen& seen) const {
  return seen.summary.weight == 0
             ? 0
             : seen.log_mass + log_normaliser(posterior(seen)) - log_normaliser(posterior({}));
}

std::unique_ptr<Conjugacy> named_pair(const Sampling& likelihood, const Distribution& prior) {
  for (const auto make : {chance_pair, rate_pair, normal_pair}) {
    if (std::unique_ptr<Conjugacy> pair = make(likelihood, prior)) return pair;
  }
  return {};
}

std::unique_ptr<Conjugacy> make_conjugacy(const Spec& likelihood_spec, const Family* own_family,
                                          const Spec& prior_spec, std::size_t width, bool sized) {
  if (lower_case(prior_spec.name) == "canonical")
    return canonical_pair({likelihood_spec, own_family, width, 1, sized}, prior_spec.arguments);
  const Distribution prior(find_family(prior_spec.name), prior_spec.arguments);
  single_law(prior, "the prior");
  const Sampling likelihood(likelihood_spec, own_family, width,
                            prior.family().name() == "beta" ? 2 : prior.state().dimension, sized);
  if (std::unique_ptr<Conjugacy> pair = named_pair(likelihood, prior)) return pair;
  refuse(
      "{} is not a conjugate prior for the {} of {}. Any likelihood with one or two unknown "
      "numbers takes 'canonical(count=..., {}=...)'",
      prior.family().name(), likelihood.unknowns(), likelihood.family().name(),
      likelihood.unknowns().substr(0, likelihood.unknowns().find(',')));
}

double NamedPair::log_kernel(const Values& belief, const Values& member) const {
  Values prepared = belief;
  if (!complete(family_, prepared).empty())
    throw NoAnswerError("the posterior is beyond the range of doubles");
  double value = 0;
  Law{family_, prepared}.evaluate(Function::kLogPdf, point_of(member).data(), {&value, 1});
  return value;
}

/// By Bayes' rule, one more row's log-likelihood is the log-ratio of the beliefs after and before
/// it, up to a constant. The mean of that is minus their divergence.
Averaged NamedPair::average(const Seen& seen) const {
  Summary row = seen.summary;
  row.weight = 1;
  Seen more = seen;
  more.summary.merge(row, likelihood.family().facts().gap);
  const Values before = posterior(seen);
  const Values after = posterior(more);
  const double apart = family_.divergence(member_of(family_, before).state().views,
                                          member_of(family_, after).state().views);
  Values member = mean_member(before);
  const double shortfall = apart + log_kernel(after, member) - log_kernel(before, member);
  return {std::move(member), shortfall};
}

void NamedPair::describe(const Values& belief, double level, GroupPosterior& result) const {
  const Distribution distribution = member_of(family_, belief);
  std::tie(result.family, result.parameters) = spell(belief);
  result.posterior = distribution;
  result.predictive = predictive(belief);
  for (const auto& [name, d] : marginals(belief)) {
    result.intervals.push_back({name, d.mean()[0], std::sqrt(d.variance()[0]), d.quantile(0.5),
                                d.quantile((1 - level) / 2), d.isf((1 - level) / 2)});
  }
}

Vector NamedPair::densities(const Values& belief, std::size_t j, const Vector& x) const {
  Vector values(x.size());
  marginals(belief)[j].second.evaluate(Function::kPdf, x, values);
  return values;
}

Values NamedPair::with(std::size_t k, Vector value) const {
  Values member = likelihood.candidate.values;
  member[k] = std::move(value);
  return member_of(likelihood.family(), std::move(member)).state().values;
}

Distribution member_of(const Family& family, Values values) {
  if (const std::string problem = complete(family, values); !problem.empty()) {
    throw NoAnswerError(
        compose("the posterior is beyond what doubles can hold: {}'s {}", family.name(), problem));
  }
  return distribution_of(family, std::move(values));
}

Distribution member_of(std::string_view family, Values values) {
  return member_of(find_family(family), std::move(values));
}

double count_in(const Summary& summary, std::size_t carrier) {
  if (summary.weight == 0) return 0;
  const double sum =
      std::fma(summary.weight, summary.mean[carrier], summary.weight * summary.residual[carrier]);
  // A mixture's component has only shares of rows.
  const bool rounded = std::abs(sum - std::round(sum)) <= 1e-11 * (summary.weight + std::abs(sum));
  return rounded ? std::round(sum) : sum;
}

}  // namespace expfam
