#include "expfam/compare.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "models/glm/bayes/loo.h"
#include "models/glm/model.h"

namespace expfam {
namespace {

/// Likelihoods with masses in different places are not on one scale.
int measure_of(const FitSummary& fit) {
  if (fit.family == "tweedie") return fit.power < 2 ? 1 : 0;
  return fit.family.ends_with("nomial") || fit.family == "poisson" ? 2 : 0;
}

void check_alike(const Model::State& first, const Model::State& other, const std::string& both) {
  const RowMark& a = first.rows;
  const RowMark& b = other.rows;
  if (std::isnan(a.responses + b.responses))
    refuse("one of {} does not record its rows; fit it again", both);
  if (first.summary.n != other.summary.n)
    refuse("{} were fitted to different rows: {} and {} of them", both, first.summary.n,
           other.summary.n);
  if (a.total == b.total && a.kept != b.kept && a.kept != 0 && b.kept != 0)
    refuse("{} were fitted to different rows, although to equally many", both);
  if (!(std::abs(a.responses - b.responses) <= 1e-13 * std::max(a.size, b.size))) {
    refuse(
        "{} were fitted to different rows, or to different responses or weights, or in another "
        "order, or in other batches",
        both);
  }
  if ((first.summary.posterior == nullptr) != (other.summary.posterior == nullptr))
    refuse("of {}, only one is Bayesian", both);
  if (measure_of(first.summary) != measure_of(other.summary)) {
    refuse("{} have the families {} and {}, whose probabilities and densities cannot be compared",
           both, printable(first.summary.family), printable(other.summary.family));
  }
}

void pass_on(const Warning& warning, const std::string& name, Comparison& result) {
  result.warnings.push_back(
      {warning.code, compose("in {}, {}", quote(name), printable(warning.message))});
}

std::set<std::string> offsets_of(const Model::State& model) {
  std::set<std::string> labels;
  for (const Variable& offset : encoding_of(model)->formula.offsets) labels.insert(offset.label);
  return labels;
}

/// As far as the names of their columns show. The columns of arrays have no names of their own.
bool is_nested(const Model::State& small, const Model::State& large) {
  const FitSummary& a = small.summary;
  const FitSummary& b = large.summary;
  if (small.arrays || large.arrays || a.link != b.link || offsets_of(small) != offsets_of(large))
    return false;
  if (a.method != "mle" || b.method != "mle" || a.penalised() || b.penalised() ||
      a.vcov != "model" || b.vcov != "model")
    return false;
  const bool widens = a.family == "poisson" && b.family == "negbinomial";
  if (a.family != b.family && !widens) return false;
  if (shape_of(a) != shape_of(b) && !large.estimated_shape) return false;
  std::vector<std::string> few = term_names(small);
  std::vector<std::string> many = term_names(large);
  std::ranges::sort(few);
  std::ranges::sort(many);
  return std::ranges::includes(many, few);
}

void compare_likelihoods(const std::vector<Model>& models, Comparison& result) {
  for (std::size_t k = 0; k < models.size(); ++k) {
    const FitSummary& fit = models[k].state().summary;
    ComparedModel& row = result.models[k];
    if (!std::isfinite(fit.aic)) refuse("{} has no likelihood or AIC to compare", quote(row.name));
    row = {row.name, std::round((fit.aic / 2) + fit.log_likelihood), fit.log_likelihood, fit.aic,
           fit.bic};
    if (k == 0) continue;
    const ComparedModel& before = result.models[k - 1];
    const bool grows = row.parameters > before.parameters;
    const Model::State& small = models[grows ? k - 1 : k].state();
    const Model::State& large = models[grows ? k : k - 1].state();
    const double statistic = 2 * (large.summary.log_likelihood - small.summary.log_likelihood);
    if (row.parameters == before.parameters || !is_nested(small, large) ||
        statistic < -1e-6 * (1 + std::abs(row.log_likelihood)))
      continue;
    row.statistic = std::max(statistic, 0.0);
    row.df = std::abs(row.parameters - before.parameters);
    row.p_value = Reference().joint(row.statistic, row.df);
    for (const Warning& warning : large.summary.warnings) {
      if (warning.code == "overdispersion") pass_on(warning, (grows ? row : before).name, result);
    }
    // Poisson's family lies on the edge of the negative binomial (Self and Liang 1987).
    if (small.summary.family != large.summary.family && row.statistic > 0) {
      row.p_value =
          (row.p_value + (row.df > 1 ? Reference().joint(row.statistic, row.df - 1) : 0)) / 2;
    }
  }
}

const Loo* loo_of(const Posterior& posterior) {
  const std::optional<Loo>& loo = posterior.loo;
  return loo ? &*loo : nullptr;
}

void compare_posteriors(const std::vector<Model>& models, Comparison& result) {
  double most_evidence = -kInfinity;
  int rivals = 0;
  const Loo* best = nullptr;
  for (const Model& model : models) {
    const Posterior& posterior = *model.state().summary.posterior;
    most_evidence = std::fmax(most_evidence, posterior.log_evidence);
    rivals += std::isnan(posterior.log_evidence) ? 0 : 1;
    const Loo* loo = loo_of(posterior);
    if (loo != nullptr && (best == nullptr || loo->elpd > best->elpd)) best = loo;
  }
  for (std::size_t k = 0; k < models.size(); ++k) {
    const FitSummary& fit = models[k].state().summary;
    const Posterior& posterior = *fit.posterior;
    ComparedModel& row = result.models[k];
    if (fit.method == "map")
      refuse("{} is only a mode, which has neither evidence nor draws", quote(row.name));
    row.parameters = double(posterior.mean.size());
    row.log_evidence = posterior.log_evidence;
    if (rivals > 1) row.log_bayes_factor = posterior.log_evidence - most_evidence;
    for (const Warning& warning : fit.warnings) {
      if (warning.code == "loo" || warning.code == "approximation" ||
          warning.code == "divergences" || warning.code == "several_modes" ||
          warning.code == "overdispersion")
        pass_on(warning, row.name, result);
    }
    if (std::isnan(row.log_evidence)) {
      result.warnings.push_back(
          {"no_evidence",
           compose(
               "{} has no evidence, as with vi or a flat prior, so the Bayes factors leave it out",
               quote(row.name))});
    }
    const Loo* loo = loo_of(posterior);
    if (loo == nullptr) {
      result.warnings.push_back(
          {"loo", compose("{} has no leave-one-out; fit it with --loo", quote(row.name))});
      continue;
    }
    if (loo->frequency != best->frequency)
      refuse("{} was fitted to different rows", quote(row.name));
    Vector differences = loo->pointwise;
    add_scaled(-1, best->pointwise, differences.data());
    row.elpd_loo = loo->elpd;
    std::tie(row.elpd_difference, row.difference_std_error) =
        sum_with_error(differences, best->frequency);
  }
}

}  // namespace

Comparison compare(const std::vector<Model>& models, const std::vector<std::string>& names) {
  if (models.size() < 2 || names.size() != models.size())
    refuse("a comparison needs two or more models, and a name for each");
  Comparison result{models[0].state().summary.posterior != nullptr};
  for (std::size_t k = 0; k < models.size(); ++k) {
    if (k > 0)
      check_alike(models[0].state(), models[k].state(),
                  compose("{} and {}", quote(names[0]), quote(names[k])));
    result.models.push_back({names[k]});
  }
  result.bayesian ? compare_posteriors(models, result) : compare_likelihoods(models, result);
  return result;
}

}  // namespace expfam
