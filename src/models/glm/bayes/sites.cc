// Both methods stand a quadratic in for the log-density of each row and each prior, and refit all
// of those sites at once by quadrature along their linear predictors. EP matches the moments under
// the true factor (Minka 2001); VI matches the expected slope and curvature (Khan and Lin 2017).

#include "models/glm/bayes/sites.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/square.h"
#include "models/glm/bayes/whitened.h"
#include "models/glm/pass.h"
#include "simd/special.h"

namespace expfam {
namespace {

/// slope * d - precision * d^2 / 2, at a distance d from the place.
struct Site {
  double place = 0;
  double slope = 0;
  double precision = 0;
};

struct Refit {
  SiteRule rule;
  double damping;
  /// Shrinks the variances; a tiny one gives the sites of the Laplace fit.
  double narrowing;
};

/// Refits some sites, under the normals with these means and deviations. `log_density(x, out)`
/// gives their true factors. Returns their part of the evidence.
template <class Factor>
double refit(std::span<Site> sites, const double* means, const double* deviations, const Refit& how,
             const Factor& log_density) {
  constexpr double kReach = 7.2;
  const std::size_t count = sites.size();
  const bool tilted = how.rule == SiteRule::kPropagation;
  const double widest = how.narrowing * *std::max_element(deviations, deviations + count);
  const int nodes =
      int(std::clamp(std::ceil(kReach * widest / 0.7), count == 1 ? 200.0 : 9.0, 200.0));
  const double spacing = kReach / nodes;
  TileArray centre;
  log_density(means, centre.data());
  for (std::size_t i = 0; i < count; ++i) {
    sites[i].slope -= sites[i].precision * (means[i] - std::exchange(sites[i].place, means[i]));
  }
  std::array<TileArray, 3> sums{};
  TileArray x;
  TileArray rest;
  for (int node = -nodes; node <= nodes; ++node) {
    const double z = node * spacing;
    const double weight = spacing * std::exp(-((z * z) + kLogTwoPi) / 2);
    for (std::size_t i = 0; i < count; ++i) x[i] = means[i] + (z * how.narrowing * deviations[i]);
    log_density(x.data(), rest.data());
    for (std::size_t i = 0; i < count; ++i) {
      const double distance = z * how.narrowing * deviations[i];
      rest[i] -= centre[i] + (distance * (sites[i].slope - (sites[i].precision * distance / 2)));
    }
    if (tilted) exp_each({rest.data(), count});
    for (std::size_t i = 0; i < count && tilted; ++i) rest[i] -= 1;
    for (std::size_t k = 0; k < 3; ++k)
      add_scaled(weight * std::array{1.0, z, (z * z) - 1}[k], {rest.data(), count}, sums[k].data());
  }
  double evidence = 0;
  for (std::size_t i = 0; i < count; ++i) {
    evidence += centre[i] + (tilted ? std::log1p(sums[0][i]) : sums[0][i]);
    const double deviation = how.narrowing * deviations[i];
    if (!(deviation > 0)) continue;
    const double mean = sums[1][i] / (tilted ? 1 + sums[0][i] : 1);
    const double growth = tilted ? (sums[2][i] / (1 + sums[0][i])) - (mean * mean) : sums[2][i];
    const double share = how.damping / (tilted ? 1 + growth : 1);
    sites[i].slope += share * mean / deviation;
    sites[i].precision -= share * growth / (deviation * deviation);
  }
  return evidence;
}

/// The sites' product, in the coordinates where the present approximation is standard.
struct SiteSums {
  explicit SiteSums(std::size_t size) : precision(size, size), pull(size) {}

  /// `turned` has a column for each coordinate.
  void add(const DenseRows& turned, std::span<const Site> sites) {
    Vector slopes;
    Vector precisions;
    for (const Site& site : sites) {
      slopes.push_back(site.slope);
      precisions.push_back(site.precision);
    }
    add_transposed_product(turned, slopes.data(), pull.data());
    add_outer_products(turned, precisions, precision);
  }

  Matrix precision;
  Vector pull;
  double evidence = 0;
};

class SiteFitter {
 public:
  SiteFitter(LogPosterior& posterior, const Gaussian& start)
      : problem_(posterior.problem()),
        control_(posterior.control()),
        saturated_(posterior.saturated()),
        size_(problem_.size()),
        layout_(problem_.design),
        fit_{start},
        sites_(problem_.design.rows + size_) {}

  SiteFit run(SiteRule rule) {
    constexpr int kMostSweeps = 500;
    constexpr double kTolerance = 1e-5;
    sweep({SiteRule::kVariational, 1, 1e-2});
    double damping = 1;
    double last = kInfinity;
    for (; fit_.iterations < kMostSweeps && damping > 0.005; ++fit_.iterations) {
      check_in(control_, {"refitting sites", std::size_t(fit_.iterations), kMostSweeps});
      const std::vector<Site> before = sites_;
      const double change = move(sweep({rule, damping, 1})) / damping;
      if (change < kTolerance) return std::move(fit_);
      if (!std::isfinite(change)) sites_ = before;
      damping = change < 0.9 * last ? std::min(1.0, 1.1 * damping)
                : change < last     ? damping
                                    : damping / 2;
      if (std::isfinite(change)) last = change;
    }
    throw NoAnswerError(compose(
        "{} did not converge: the posterior is too far from normal. Use the method nuts or bayes",
        rule == SiteRule::kVariational ? "vi" : "ep"));
  }

 private:
  SiteSums sweep(const Refit& how) {
    const Training& training = problem_.training;
    const PassRequest request{
        .parameters = fit_.centre, .shape = problem_.regression.shape, .detail = Detail::kScores};
    const PassPlan plan(layout_, training.likelihood(), request);
    std::vector<Slots> axes;
    for (std::size_t k = 0; k < size_; ++k) {
      Vector axis(size_);
      for (std::size_t j = 0; j < size_; ++j) axis[j] = fit_.root[j][k];
      axes.push_back(layout_.spread(axis));
    }
    const std::size_t rows = problem_.design.rows;
    const std::size_t chunk_rows = 8 * layout_.tile_rows();
    SiteSums total(size_);
    std::vector<SiteSums> parts(worker_count(control_, divide_up(rows, chunk_rows)), total);
    const auto work = [&](std::size_t chunk, std::size_t worker) {
      parts[worker] = SiteSums(size_);
      PassWorker pass(layout_, training.observations(), training.likelihood());
      for (std::size_t first = chunk * chunk_rows; first < std::min(rows, (chunk + 1) * chunk_rows);
           first += layout_.tile_rows()) {
        pass.load(plan, first, std::min(layout_.tile_rows(), rows - first));
        add_rows(pass, plan, axes, first, how, parts[worker]);
      }
    };
    for_each_chunk(control_, "refitting sites", divide_up(rows, chunk_rows), work,
                   [&](std::size_t /*chunk*/, std::size_t worker) {
                     add_scaled(1, parts[worker].precision.flat(), total.precision.flat().data());
                     add_scaled(1, parts[worker].pull, total.pull.data());
                     total.evidence += parts[worker].evidence;
                   });
    for (std::size_t j = 0; j < size_; ++j)
      add_prior(problem_.priors[j], {&sites_[rows + j], 1}, how, total);
    return total;
  }

  void add_rows(PassWorker& pass, const PassPlan& plan, std::span<const Slots> axes,
                std::size_t first, const Refit& how, SiteSums& sums) {
    RowTotals unused;
    LikelihoodTile view = pass.evaluate(plan, &unused);
    const double* means = view.predictors[0];
    Matrix turned(size_, view.count);
    std::vector<double*> columns;
    for (std::size_t k = 0; k < size_; ++k) columns.push_back(turned[k]);
    pass.tile().add_products(axes, columns.data());
    TileArray deviations{};
    for (const double* column : columns) {
      for (std::size_t i = 0; i < view.count; ++i) deviations[i] += column[i] * column[i];
    }
    sqrt_each({deviations.data(), view.count});
    view.detail = Detail::kDeviance;
    const std::span sites(&sites_[first], view.count);
    sums.evidence += refit(sites, means, deviations.data(), how, [&](const double* x, double* out) {
      view.predictors = {&x, 1};
      view.deviances = out;
      problem_.training.likelihood().evaluate(view, unused);
      for (std::size_t i = 0; i < view.count; ++i) out[i] *= -0.5;
    });
    sums.add({.count = view.count, .columns = {columns.data(), size_}}, sites);
  }

  void add_prior(const Prior& prior, std::span<Site> site, const Refit& how, SiteSums& sums) const {
    Vector turned(size_);
    for (const auto& [j, factor] : prior.direction)
      add_scaled(factor, {fit_.root[j], size_}, turned.data());
    const double mean = dot(prior.direction, fit_.centre);
    const double deviation = std::sqrt(dot(turned, turned.data()));
    sums.evidence += refit(site, &mean, &deviation, how, [&](const double* x, double* out) {
      *out = prior.at(*x, how.narrowing < 1 ? 1 : 0).value;
    });
    for (std::size_t k = 0; k < size_; ++k) {
      if (turned[k] != 0)
        add_scaled(site[0].precision * turned[k], {turned.data(), k + 1}, sums.precision[k]);
    }
    add_scaled(site[0].slope, turned, sums.pull.data());
  }

  /// Makes the approximation that of the sites, and returns how much it changed; infinity if they
  /// make no normal.
  double move(const SiteSums& sums) {
    Vector precision(size_ * size_);
    double change = 0;
    for (std::size_t a = 0; a < size_; ++a) {
      change = std::max(change, std::abs(sums.pull[a]));
      for (std::size_t b = 0; b <= a; ++b) {
        precision[(a * size_) + b] = precision[(b * size_) + a] = sums.precision[a][b];
        change = std::max(change, std::abs(sums.precision[a][b] - (a == b ? 1 : 0)));
      }
    }
    const Vector covariance = invert(precision);
    const Vector lower = lower_root(covariance);
    if (lower.empty() || !std::isfinite(sums.evidence + dot(sums.pull, sums.pull.data())))
      return kInfinity;
    fit_.log_evidence =
        saturated_ + sums.evidence + fit_.log_determinant + (double(size_) * kLogTwoPi / 2);
    fit_.transform(product(covariance, sums.pull), lower);
    return change;
  }

  const BayesProblem& problem_;
  const Control& control_;
  double saturated_;
  std::size_t size_;
  Layout layout_;
  SiteFit fit_;
  /// The rows', and then the priors'.
  std::vector<Site> sites_;
};

}  // namespace

void check_sites(const BayesProblem& problem, std::string_view method) {
  std::string obstacle;
  if (std::ranges::any_of(problem.priors, &Prior::positive))
    obstacle = "a prior for positive values";
  if (!problem.extra.name.empty())
    obstacle = compose("the {} family's {}", problem.regression.name, problem.extra.name);
  if (problem.regression.predictors > 1) obstacle = "more than two classes";
  if (problem.regression.bounded())
    obstacle =
        compose("the {} link, whose means have an edge", problem.regression.link->facts().name);
  if (!obstacle.empty())
    refuse(
        "{} works along one linear predictor, and cannot serve {}; use the method bayes, nuts or "
        "laplace",
        method, obstacle);
}

SiteFit fit_sites(LogPosterior& posterior, const Gaussian& start, SiteRule rule) {
  return SiteFitter(posterior, start).run(rule);
}

}  // namespace expfam
