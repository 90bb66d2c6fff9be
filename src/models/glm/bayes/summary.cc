#include "models/glm/bayes/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace expfam {
namespace {

constexpr auto kMixingLists =
    std::to_array<std::pair<const char*, Vector Posterior::*>>({{"ess_bulk", &Posterior::ess_bulk},
                                                                {"ess_tail", &Posterior::ess_tail},
                                                                {"rhat", &Posterior::rhat}});
constexpr auto kNumbers = std::to_array<std::pair<const char*, double Posterior::*>>(
    {{"log_evidence", &Posterior::log_evidence},
     {"log_evidence_error", &Posterior::log_evidence_error},
     {"elbo", &Posterior::elbo},
     {"pareto_k", &Posterior::pareto_k}});

}  // namespace

Interval central_interval(std::span<double> draws, double level) {
  const auto quantile = [&](double share) {
    const double place = share * double(draws.size() - 1);
    const auto below = draws.begin() + std::ptrdiff_t(place);
    std::ranges::nth_element(draws, below);
    return below + 1 == draws.end() ? *below
                                    : std::lerp(*below, *std::min_element(below + 1, draws.end()),
                                                place - std::floor(place));
  };
  return {quantile((1 - level) / 2), quantile((1 + level) / 2)};
}

Coefficient posterior_row(const Posterior& posterior, const SparseVector& combination,
                          Coefficient row, double level) {
  row.statistic = row.p_value = kNaN;
  const bool single = combination.size() == 1 && combination[0].value == 1;
  const bool skewed = std::ranges::any_of(
      combination, [&](Entry entry) { return posterior.positive[entry.index] != 0; });
  if (posterior.draws.empty() || (!posterior.sampled() && !skewed)) return row;
  if (single && !posterior.sampled()) {
    const double variance = std::log1p(std::pow(row.std_error / row.estimate, 2));
    const double reach = Reference().quantile((1 + level) / 2) * std::sqrt(variance);
    row.conf_low = row.estimate * std::exp(-reach - (variance / 2));
    row.conf_high = row.estimate * std::exp(reach - (variance / 2));
    return row;
  }
  Vector draws;
  double squares = 0;
  for (std::size_t first = 0; first < posterior.draws.size(); first += posterior.mean.size()) {
    squares +=
        std::pow(draws.emplace_back(dot(combination, std::span(posterior.draws).subspan(first))) -
                     row.estimate,
                 2);
  }
  if (!single) row.std_error = std::sqrt(squares / double(draws.size() - 1));
  const auto [low, high] = central_interval(draws, level);
  row.conf_low = low;
  row.conf_high = high;
  return row;
}

void describe_posterior(const Posterior& posterior, Json& fit) {
  for (std::size_t j = 0; j < posterior.mean.size(); ++j) {
    Json& row = fit["coefficients"][j];
    for (const auto& [name, list] : kMixingLists) {
      if (posterior.sampled()) row[name] = describe((posterior.*list)[j]);
    }
    row["prior"] = posterior.priors[j];
  }
  for (const auto& [name, member] : kNumbers) fit[name] = describe(posterior.*member);
  if (posterior.sampled()) {
    fit.update({{"draws", posterior.requested},
                {"chains", posterior.chains},
                {"divergences", posterior.divergences},
                {"gradients", posterior.gradients}});
  }
  if (const std::optional<Loo>& loo = posterior.loo) {
    fit["loo"] = {{"elpd", describe(loo->elpd)},
                  {"std_error", describe(loo->std_error)},
                  {"parameters", describe(loo->parameters)},
                  {"unreliable", loo->unreliable}};
  }
}

Json save_posterior(const Posterior& posterior) {
  Json saved{{"extra", posterior.extra},
             {"positive", std::vector<bool>(posterior.positive.begin(), posterior.positive.end())},
             {"chains", posterior.chains},
             {"requested", posterior.requested},
             {"draws", describe(posterior.draws)}};
  if (posterior.loo)
    saved.update({{"loo_pointwise", describe(posterior.loo->pointwise)},
                  {"loo_frequency", describe(posterior.loo->frequency)}});
  return saved;
}

Posterior load_posterior(const Json& fit, const Json& saved) {
  Posterior posterior{.extra = saved.at("extra"),
                      .draws = read_numbers(saved.at("draws")),
                      .chains = saved.at("chains"),
                      .requested = saved.at("requested"),
                      .divergences = fit.value("divergences", std::size_t(0)),
                      .gradients = fit.value("gradients", std::size_t(0))};
  for (const Json& flag : saved.at("positive"))
    posterior.positive.push_back(flag.get<bool>() ? 1 : 0);
  for (const Json& row : fit.at("coefficients")) {
    posterior.priors.push_back(row.at("prior"));
    posterior.mean.push_back(read_number(row.at("estimate")));
    posterior.sd.push_back(read_number(row.at("std_error")));
    for (const auto& [name, list] : kMixingLists) {
      if (fit.contains("draws")) (posterior.*list).push_back(read_number(row.at(name)));
    }
  }
  for (const auto& [name, member] : kNumbers) posterior.*member = read_number(fit.at(name));
  if (fit.contains("loo")) {
    const Json& loo = fit.at("loo");
    posterior.loo = {read_number(loo.at("elpd")),
                     read_number(loo.at("std_error")),
                     read_number(loo.at("parameters")),
                     loo.at("unreliable"),
                     read_numbers(saved.at("loo_pointwise")),
                     read_numbers(saved.at("loo_frequency"))};
  }
  const std::size_t size = posterior.mean.size();
  if (size == 0 || posterior.draws.empty() != (fit.at("method") == "map") ||
      posterior.requested > posterior.draws.size() / size ||
      (posterior.requested == 0) != posterior.draws.empty() || posterior.positive.size() != size ||
      posterior.chains > posterior.draws.size() ||
      (posterior.chains == 0 && !posterior.draws.empty()) ||
      posterior.draws.size() % (size * std::max<std::size_t>(posterior.chains, 1)) != 0 ||
      !std::ranges::all_of(posterior.draws, [](double value) { return std::isfinite(value); }) ||
      (posterior.loo && posterior.loo->pointwise.size() != posterior.loo->frequency.size())) {
    refuse("its posterior has the wrong shape");
  }
  return posterior;
}

Array requested_draws(const Posterior& posterior) {
  const std::size_t size = posterior.mean.size();
  const std::size_t each = divide_up(posterior.requested, posterior.chains) * size;
  const std::size_t chains = posterior.requested % posterior.chains == 0 ? posterior.chains : 1;
  Array draws{{chains, posterior.requested / chains, size}, {}};
  for (std::size_t first = 0; first < posterior.draws.size();
       first += posterior.draws.size() / posterior.chains) {
    draws.values.insert(draws.values.end(), &posterior.draws[first],
                        &posterior.draws[first] + each);
  }
  draws.values.resize(posterior.requested * size);
  return draws;
}

std::vector<Column> draws_of(const Fit& fit) {
  const Posterior& posterior = *fit.posterior;
  const auto draws = std::make_shared<const Array>(requested_draws(posterior));
  const std::size_t size = posterior.mean.size();
  const std::size_t count = posterior.requested;
  Vector chain(count);
  Vector draw(count);
  for (std::size_t k = 0; k < count; ++k) {
    const auto [whole, rest] = std::lldiv(std::int64_t(k), std::int64_t(draws->shape[1]));
    chain[k] = double(whole + 1);
    draw[k] = double(rest + 1);
  }
  std::vector<Column> columns{{".chain", ColumnKind::kNumber, std::move(chain)},
                              {".draw", ColumnKind::kNumber, std::move(draw)}};
  std::vector<std::string> names = fit.model.terms();
  names.push_back(posterior.extra);
  for (std::size_t j = 0; j < size; ++j) {
    columns.push_back({names[j], ColumnKind::kNumber,
                       Numbers(&draws->values[j], count, std::ptrdiff_t(size), draws)});
  }
  return columns;
}

}  // namespace expfam
