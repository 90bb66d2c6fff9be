// The normal's mean, its covariance, or both. One number is a vector of one.

#include <cmath>

#include "base/text.h"
#include "distribution/state.h"
#include "families/vector/parts.h"
#include "linalg/products.h"
#include "linalg/square.h"
#include "models/update/conjugacy.h"

namespace expfam {
namespace {

using Marginals = std::vector<std::pair<std::string, Distribution>>;

std::string mean_name(const Sampling& likelihood, std::size_t j) {
  const std::string& name = likelihood.family().facts().parameters[0].name;
  return likelihood.is("mvnormal") ? compose("{}[{}]", name, j) : name;
}

Vector mean_less(const Summary& rows, const Vector& point) {
  return for_entries(1, point.size(),
                     [&](auto, auto j) { return (rows.mean[j] - point[j]) + rows.residual[j]; });
}

/// The variances of an inverse Wishart.
void add_variances(double df, const Vector& scale, Marginals& all) {
  const std::size_t d = side_of(scale.size());
  for (std::size_t j = 0; j < d; ++j) {
    all.emplace_back(compose("cov[{0}][{0}]", j),
                     member_of("invgamma", {{(df - double(d) + 1) / 2}, {scale[j * (d + 1)] / 2}}));
  }
}

MeanMap identity() {
  return {std::identity(), std::identity(), [](double) { return 0.0; }};
}

/// A known spread. The canonical count is a matrix: the prior's precision over the likelihood's.
class MeanPair final : public NamedPair {
 public:
  using NamedPair::NamedPair;

  [[nodiscard]] Values posterior(const Seen& seen) const override {
    const double n = seen.summary.weight;
    if (n == 0) return prior_;
    const Vector known = scaled(n, invert(as_cov(likelihood.candidate.values[1])));
    Vector precision = invert(as_cov(prior_[1]));
    add_scaled(1, known, precision.data());
    const Vector cov = invert(precision);
    // From the data's mean, so that a vague prior far away costs no digits.
    Vector mean = scaled(
        -1, product(cov, product(invert(as_cov(prior_[1])), mean_less(seen.summary, prior_[0]))));
    for (std::size_t j = 0; j < mean.size(); ++j)
      mean[j] = seen.summary.mean[j] + (seen.summary.residual[j] + mean[j]);
    return {mean, from_cov(cov)};
  }
  [[nodiscard]] Values centre(const Values& belief) const override { return with(0, belief[0]); }
  [[nodiscard]] std::optional<MeanMap> mean_map() const override {
    if (!likelihood.is("lognormal"))
      return likelihood.is("normal") ? std::optional(identity()) : std::nullopt;
    const double half = likelihood.known(1) * likelihood.known(1) / 2;
    return MeanMap{[half](double m) { return std::exp(m + half); },
                   [half](double x) { return std::log(std::max(x, 0.0)) - half; },
                   [half](double m) { return m + half; }};
  }

 private:
  [[nodiscard]] Vector as_cov(const Vector& spread) const {
    return likelihood.is("mvnormal") ? spread : Vector{spread[0] * spread[0]};
  }
  [[nodiscard]] Vector from_cov(const Vector& cov) const {
    return likelihood.is("mvnormal") ? cov : Vector{std::sqrt(cov[0])};
  }

  [[nodiscard]] Vector point_of(const Values& member) const override { return member[0]; }
  [[nodiscard]] std::optional<Distribution> predictive(const Values& belief) const override {
    Vector cov = as_cov(belief[1]);
    add_scaled(1, as_cov(likelihood.candidate.values[1]), cov.data());
    return member_of(likelihood.family(), {belief[0], from_cov(cov)});
  }
  [[nodiscard]] Marginals marginals(const Values& belief) const override {
    const std::size_t d = belief[0].size();
    const Vector cov = as_cov(belief[1]);
    Marginals all;
    for (std::size_t j = 0; j < d; ++j)
      all.emplace_back(mean_name(likelihood, j),
                       member_of(parts().normal, {{belief[0][j]}, {std::sqrt(cov[j * (d + 1)])}}));
    return all;
  }
};

/// A known mean, and an inverse Wishart on the covariance or a Wishart on its inverse.
class CovariancePair final : public NamedPair {
 public:
  using NamedPair::NamedPair;

  [[nodiscard]] Values posterior(const Seen& seen) const override {
    const double n = seen.summary.weight;
    if (n == 0) return prior_;
    const Vector apart = mean_less(seen.summary, likelihood.candidate.values[0]);
    Vector scale = turned(prior_[1]);
    for (std::size_t k = 0; k < scale.size(); ++k)
      scale[k] += n * (seen.summary.gap[k] + (apart[k / apart.size()] * apart[k % apart.size()]));
    return {{prior_[0][0] + n}, turned(scale)};
  }
  [[nodiscard]] Values centre(const Values& belief) const override {
    return with(1, scaled(1 / belief[0][0], turned(belief[1])));
  }

 private:
  /// Between the prior's terms and the inverse Wishart's.
  [[nodiscard]] Vector turned(const Vector& matrix) const {
    return family_.name() == "wishart" ? invert(matrix) : matrix;
  }

  [[nodiscard]] Vector point_of(const Values& member) const override { return turned(member[1]); }
  [[nodiscard]] std::optional<Distribution> predictive(const Values& belief) const override {
    const Vector& mean = likelihood.candidate.values[0];
    const double df = belief[0][0] - double(mean.size()) + 1;
    return member_of("mvstudentt", {{df}, mean, scaled(1 / df, turned(belief[1]))});
  }
  [[nodiscard]] Marginals marginals(const Values& belief) const override {
    Marginals all;
    add_variances(belief[0][0], turned(belief[1]), all);
    return all;
  }
};

/// Nothing known. The prior is `count` points with its mean and its scale for their scatter. A
/// normal-gamma's shape and rate are half the df and the scale.
class JointPair final : public NamedPair {
 public:
  using NamedPair::NamedPair;

  [[nodiscard]] Values posterior(const Seen& seen) const override {
    if (seen.summary.weight == 0) return prior_;
    const double count = prior_[1][0];
    Summary all{prior_[0], scaled(1 / (half() * count), prior_[3]), count,
                Vector(prior_[0].size())};
    all.merge(seen.summary, likelihood.family().facts().gap);
    return {all.mean,
            {all.weight},
            {prior_[2][0] + (half() * seen.summary.weight)},
            scaled(half() * all.weight, all.gap)};
  }
  [[nodiscard]] Values centre(const Values& belief) const override {
    const Vector cov = scaled(1 / belief[2][0], belief[3]);
    return member_of(likelihood.family(),
                     {belief[0], half() == 1 ? cov : Vector{std::sqrt(cov[0])}})
        .state()
        .values;
  }
  [[nodiscard]] std::optional<MeanMap> mean_map() const override {
    return likelihood.is("normal") ? std::optional(identity()) : std::nullopt;
  }

 private:
  [[nodiscard]] double half() const { return likelihood.is("mvnormal") ? 1 : 0.5; }
  /// Of the t that the mean, and a new point, have.
  [[nodiscard]] double df_of(const Values& belief) const {
    return (belief[2][0] / half()) - double(belief[0].size()) + 1;
  }

  [[nodiscard]] Vector point_of(const Values& member) const override {
    Vector point = member[0];
    append(point, half() == 1 ? member[1] : Vector{1 / (member[1][0] * member[1][0])});
    return point;
  }
  [[nodiscard]] std::optional<Distribution> predictive(const Values& belief) const override {
    const Vector scale = scaled((1 + (1 / belief[1][0])) / (half() * df_of(belief)), belief[3]);
    if (likelihood.is("lognormal")) return {};
    return half() == 1 ? member_of("mvstudentt", {{df_of(belief)}, belief[0], scale})
                       : member_of("studentt", {{df_of(belief)}, belief[0], {std::sqrt(scale[0])}});
  }
  [[nodiscard]] Marginals marginals(const Values& belief) const override {
    const std::size_t d = belief[0].size();
    Marginals all;
    for (std::size_t j = 0; j < d; ++j) {
      const double scale =
          std::sqrt(belief[3][j * (d + 1)] / (half() * df_of(belief) * belief[1][0]));
      all.emplace_back(mean_name(likelihood, j),
                       member_of("studentt", {{df_of(belief)}, {belief[0][j]}, {scale}}));
    }
    half() == 1
        ? add_variances(belief[2][0], belief[3], all)
        : (void)all.emplace_back("precision", member_of(parts().gamma, {belief[2], belief[3]}));
    return all;
  }
};

}  // namespace

std::unique_ptr<Conjugacy> normal_pair(const Sampling& likelihood, const Distribution& prior) {
  const bool vector = likelihood.is("mvnormal");
  if (!vector && !likelihood.is("normal") && !likelihood.is("lognormal")) return {};
  const std::string& name = prior.family().name();
  const std::vector<bool>& known = likelihood.candidate.held;
  std::unique_ptr<Conjugacy> pair;
  if (known[1] && name == (vector ? "mvnormal" : "normal"))
    pair = std::make_unique<MeanPair>(likelihood, prior);
  if (known[0] && vector && name.ends_with("wishart") && name != "normalinvwishart")
    pair = std::make_unique<CovariancePair>(likelihood, prior);
  if (!known[0] && !known[1] && name == (vector ? "normalinvwishart" : "normalgamma"))
    pair = std::make_unique<JointPair>(likelihood, prior);
  if (pair && prior.state().dimension != likelihood.reference[0].size()) {
    refuse("the prior has the dimension {}, but there {} {}", prior.state().dimension,
           likelihood.reference[0].size() == 1 ? "is" : "are",
           count_of(likelihood.reference[0].size(), "column"));
  }
  return pair;
}

}  // namespace expfam
