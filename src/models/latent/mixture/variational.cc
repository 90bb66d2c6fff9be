#include "models/latent/mixture/variational.h"

#include <cmath>

#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "families/domains.h"
#include "linalg/vectors.h"
#include "models/latent/rows.h"
#include "simd/special.h"

namespace expfam {
namespace {

/// Of the weights' Dirichlet prior. Being far below 1, it favours components with no weight at all.
constexpr double kConcentration = 0.01;
/// In rows.
constexpr double kEmpty = 0.01;

double digamma(double x) { return std::log(x) - digamma_gap(x); }

}  // namespace

Variational::Variational(Scheme scheme, const MixtureRows& rows, const MixtureOptions& options,
                         std::size_t most)
    : scheme_(std::move(scheme)), rows_(rows), control_(options.common.control), most_(most) {
  const Family& family = *scheme_.family;
  Spec likelihood = parse_spec(options.family);
  if (family.facts().space == Space::kCounts && likelihood.arguments.empty())
    likelihood.arguments.push_back({"n", scheme_.parts[0].pooled[0][0]});
  for (std::size_t f = 0; f < scheme_.parts.size(); ++f) {
    Strand& part = scheme_.parts[f];
    const Sampling sampling(likelihood, options.own_family, scheme_.width,
                            dimension_of(family.facts(), part.pooled), false);
    part.reference = sampling.reference;
    part.summary = rows.summarise(scheme_, f, part.reference);
    pairs_.push_back(options.prior.empty()
                         ? weak_conjugacy(sampling, part.summary,
                                          distribution_of(family, part.pooled), part.farthest)
                         : make_conjugacy(likelihood, options.own_family, parse_spec(options.prior),
                                          scheme_.width, false));
    if (const Values& wanted = pairs_[f]->likelihood.reference;
        wanted[0].size() != part.pooled[0].size())
      refuse("the prior is for {}, but a column has {}", count_of(wanted[0].size(), "outcome"),
             part.pooled[0].size());
    prior_normalisers_.push_back(pairs_[f]->log_normaliser(pairs_[f]->posterior({})));
    each_ += part.summary.mean.size() + part.summary.gap.size();
  }
  integrates_ = priors()[0].family == "canonical";
}

Ascent::Point Variational::pack(const Sums& sums) const {
  Point point;
  for (std::size_t m = 0; m < sums.summaries.size(); ++m) {
    const std::size_t f = m % pairs_.size();
    if (f == 0) point.push_back(sums.counts[m / pairs_.size()]);
    const Summary& summary =
        sums.summaries[m].weight > 0 ? sums.summaries[m] : scheme_.parts[f].summary;
    append(point, summary.mean);
    append(point, summary.gap);
  }
  return point;
}

std::vector<Seen> Variational::seen_by(const Point& point, std::size_t component) const {
  const double* next = &point[component * each_];
  const double count = *next++;
  const auto take = [&](const Vector& like) {
    next += like.size();
    return Vector(next - like.size(), next);
  };
  std::vector<Seen> seen;
  for (const Strand& part : scheme_.parts)
    seen.push_back({{take(part.summary.mean), take(part.summary.gap), count,
                     Vector(part.summary.mean.size())}});
  return seen;
}

Ascent::Point Variational::start(const Blend& blend) const {
  return pack(rows_.sweep(scheme_, blend, true, control_));
}

/// Each divergence from a prior is the mean over the belief of what the rows gain, less their
/// evidence.
double Variational::step(const Point& from, Point& to) const {
  to.clear();
  const double prior_total = kConcentration * double(most_);
  double n = 0;
  for (std::size_t first = 0; first < from.size(); first += each_) n += from[first];
  double divergence = log_gamma(prior_total + n) - log_gamma(prior_total);
  const std::size_t size = from.size() / each_;
  Blend blend{Vector(size), std::vector<Values>(size * pairs_.size())};
  Vector own(size);
  try {
    // Only a canonical belief, which needs quadrature, repays a thread.
    for_each_chunk(quietly(control_, integrates_ ? control_.threads : 1), "", size,
                   [&](std::size_t k, auto) {
                     const double count = from[k * each_];
                     double& log_weight = blend.log_weights[k] =
                         digamma(kConcentration + count) - digamma(prior_total + n);
                     const std::vector<Seen> seen = seen_by(from, k);
                     for (std::size_t f = 0; f < pairs_.size(); ++f) {
                       Averaged mean = pairs_[f]->average(seen[f]);
                       log_weight -= mean.shortfall;
                       own[k] += pairs_[f]->log_gain(seen[f], mean.member) -
                                 (mean.log_normaliser - prior_normalisers_[f]);
                       blend.members[(k * pairs_.size()) + f] = std::move(mean.member);
                     }
                     own[k] += (count * log_weight) -
                               (log_gamma(kConcentration + count) - log_gamma(kConcentration));
                   });
  } catch (const NoAnswerError&) {
    return -kInfinity;
  }
  divergence += sum_of(own);
  const Sums sums = rows_.sweep(scheme_, blend, true, control_);
  const double bound = sums.value - divergence;
  if (std::isfinite(bound)) to = pack(sums);
  return bound;
}

/// What moves slowly always moves the counts.
Ascent::Point Variational::units(const Point& point) const {
  Point units(point.size(), kInfinity);
  for (std::size_t first = 0; first < point.size(); first += each_)
    units[first] = std::sqrt(1 + point[first]);
  return units;
}

void Variational::mend(Point& leap, const Point& safe) const {
  for (std::size_t first = 0; first < leap.size(); first += each_) {
    if (!(leap[first] > 0)) std::copy_n(&safe[first], each_, &leap[first]);
  }
}

Blend Variational::conclude(const Point& point, std::vector<Belief>& posteriors) const {
  Blend blend;
  for (std::size_t k = 0; k < point.size() / each_; ++k) {
    if (point[k * each_] < kEmpty) continue;
    blend.log_weights.push_back(kConcentration + point[k * each_]);
    const std::vector<Seen> seen = seen_by(point, k);
    for (std::size_t f = 0; f < pairs_.size(); ++f) {
      const Values belief = pairs_[f]->posterior(seen[f]);
      auto [family, parameters] = pairs_[f]->spell(belief);
      posteriors.push_back({std::move(family), std::move(parameters)});
      blend.members.push_back(pairs_[f]->centre(belief));
    }
  }
  blend.log_weights = scaled(1 / sum_of(blend.log_weights), blend.log_weights);
  log_each(blend.log_weights);
  return blend;
}

std::vector<Belief> Variational::priors() const {
  std::vector<Belief> priors;
  for (const auto& pair : pairs_) {
    auto [family, parameters] = pair->spell(pair->posterior({}));
    priors.push_back({std::move(family), std::move(parameters)});
  }
  return priors;
}

}  // namespace expfam
