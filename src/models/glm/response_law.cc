#include "models/glm/response_law.h"

#include <algorithm>
#include <cmath>

#include "distribution/spec.h"
#include "distribution/state.h"
#include "linalg/vectors.h"
#include "models/glm/model.h"

namespace expfam {
namespace {

bool compound(const FitSummary& fit) { return fit.family == "tweedie" && fit.power < 2; }

double size_at(const ResponseLaw& law, std::size_t i) {
  return law.sizes.empty() ? 1 : law.sizes[i];
}

/// A positive parameter, from `formula(mean, extra, size)`.
template <class Formula>
Argument each(const ResponseLaw& law, const Formula& formula) {
  return {"", for_entries(1, law.mean.size(), [&](auto, auto i) {
            return std::clamp(formula(law.mean[i], law.extra[i], size_at(law, i)), 1e-300, 1e300);
          })};
}

/// Of the responses; for counts, of their totals; for a compound Poisson, of the number of claims.
Distribution batch_of(const ResponseLaw& law) {
  const auto of = [&](const char* name, const auto&... formulas) {
    return Distribution(find_family(name), {each(law, formulas)...});
  };
  const auto mean = [](double m, auto, auto) { return m; };
  const auto shape = [](auto, double e, double n) { return e * n; };
  const std::string& name = law.fit.family;
  if (name == "gaussian") {
    return {find_family("normal"),
            {{"", law.mean}, each(law, [](auto, double e, double n) { return e / std::sqrt(n); })}};
  }
  if (name == "binomial")
    return law.sizes.empty() ? of("bernoulli", mean)
                             : of("binomial", [](auto, auto, double n) { return n; }, mean);
  if (name == "poisson" || std::isinf(law.fit.theta))
    return of("poisson", [](double m, auto, double n) { return m * n; });
  if (name == "invgauss") return of("invgauss", mean, shape);
  if (name == "negbinomial")
    return of("negbinomial", shape, [](double m, double e, auto) { return e / (e + m); });
  if (name == "beta")
    return of(
        "beta", [](double m, double e, auto) { return m * e; },
        [](double m, double e, auto) { return (1 - m) * e; });
  if (!compound(law.fit))
    return of("gamma", shape, [](double m, double e, double n) { return e * n / m; });
  const double p = law.fit.power;
  return of("poisson",
            [=](double m, double e, double n) { return e * n * std::pow(m, 2 - p) / (2 - p); });
}

/// Of the sum of so many claims, or of one where there are none.
Distribution totals_of(const ResponseLaw& law, Vector claims) {
  const double p = law.fit.power;
  for (double& shape : claims) shape = std::max(shape, 1.0) * (2 - p) / (p - 1);
  return {find_family("gamma"),
          {{"", std::move(claims)}, each(law, [=](double m, double e, double n) {
             return e * n * std::pow(m, 1 - p) / (p - 1);
           })}};
}

Vector values_of(const Distribution& batch, Function function, const Vector& x) {
  Vector values(x.size());
  batch.evaluate(function, x, values, {.threads = 1});
  return values;
}

/// A sum over the number of claims. Where that is large, every few stand for their neighbours.
std::array<Vector, 3> compound_chances(const ResponseLaw& law, const Vector& responses) {
  const Distribution counts = batch_of(law);
  const Vector rates = counts.mean().values;
  const std::size_t n = responses.size();
  std::array<Vector, 3> sums{Vector(n), Vector(n), Vector(n)};
  for (std::size_t term = 0; term < 48; ++term) {
    const auto step = [&](std::size_t i) { return std::ceil(std::sqrt(rates[i] + 1) / 3.5); };
    const Vector claims = for_entries(1, n, [&](auto, auto i) {
      return std::max(std::floor(rates[i]) - (22 * step(i)), 0.0) + (double(term) * step(i));
    });
    const Vector masses = values_of(counts, Function::kPdf, claims);
    const Vector above = values_of(totals_of(law, claims), Function::kSf, responses);
    for (std::size_t i = 0; i < n; ++i) {
      const double mass = masses[i] * (claims[i] == 0 ? 1 : step(i));
      if (claims[i] == 0) sums[responses[i] > 0 ? 0 : 1][i] += mass;
      if (claims[i] == 0) continue;
      sums[0][i] += mass * (1 - above[i]);
      sums[2][i] += mass * above[i];
    }
  }
  return sums;
}

}  // namespace

bool ResponseLaw::known() const {
  constexpr std::array kKnown{"gaussian", "binomial",    "poisson", "gamma",
                              "invgauss", "negbinomial", "beta",    "tweedie"};
  return std::ranges::count(kKnown, fit.family) > 0;
}

bool ResponseLaw::discrete() const {
  return fit.family.ends_with("binomial") || fit.family.ends_with("poisson");
}

Vector ResponseLaw::draw(std::uint64_t seed) const {
  Vector values(mean.size());
  batch_of(*this).sample(values, seed, {.threads = 1});
  for (std::size_t i = 0; i < sizes.size() && discrete(); ++i) values[i] /= sizes[i];
  if (!compound(fit)) return values;
  Vector totals(mean.size());
  totals_of(*this, values).sample(totals, ~seed, {.threads = 1});
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] *= std::min(values[i], 1.0);
  return totals;
}

std::array<Vector, 3> ResponseLaw::chances(const Vector& responses) const {
  if (compound(fit)) return compound_chances(*this, responses);
  const Distribution batch = batch_of(*this);
  Vector x = responses;
  if (!discrete())
    return {values_of(batch, Function::kCdf, x), Vector(x.size()),
            values_of(batch, Function::kSf, x)};
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::round(x[i] * size_at(*this, i));
  std::array all{Vector(), values_of(batch, Function::kPdf, x), values_of(batch, Function::kSf, x)};
  for (double& count : x) --count;
  all[0] = values_of(batch, Function::kCdf, x);
  return all;
}

double extra_of(const FitSummary& fit) {
  if (fit.posterior && !fit.posterior->extra.empty()) return fit.posterior->mean.back();
  const double dispersion = std::isnan(fit.dispersion) ? fit.deviance / fit.n : fit.dispersion;
  if (fit.family == "gaussian") return std::sqrt(dispersion);
  return fit.family == "negbinomial" || fit.family == "beta" ? shape_of(fit) : 1 / dispersion;
}

}  // namespace expfam
