// A conjugate prior that says little, from the data as a whole: a nearly improper one, after a
// hundredth of an average row. For normals it is close to that of Fraley and Raftery (2007),
// "Bayesian regularization for normal mixture estimation and model-based clustering".

#include <cmath>

#include "base/text.h"
#include "families/domains.h"
#include "linalg/vectors.h"
#include "models/update/conjugacy.h"

namespace expfam {
namespace {

constexpr double kRows = 0.01;

std::vector<Distribution> vague_priors(const Sampling& likelihood) {
  constexpr double kTiny = 1e-300;
  const std::size_t d = dimension_of(likelihood.family().facts(), likelihood.reference);
  const auto diagonal = [d](double value) {
    return for_entries(d, d, [=](auto i, auto j) { return i == j ? value : 0; });
  };
  const Vector df{double(d) + 2};
  if (likelihood.is("mvnormal")) {
    return {member_of("normalinvwishart", {Vector(d), {kTiny}, df, diagonal(kTiny)}),
            member_of("invwishart", {df, diagonal(kTiny)}),
            member_of("mvnormal", {Vector(d), diagonal(1 / kTiny)})};
  }
  if (d > 1) return {member_of("dirichlet", {Vector(d, 0.5)})};
  return {member_of("beta", {{0.5}, {0.5}}), member_of("gamma", {{0.5}, {kTiny}}),
          member_of("invgamma", {{0.5}, {kTiny}}), member_of("normal", {{0}, {1e120}}),
          member_of("normalgamma", {{0}, {kTiny}, {1.5}, {kTiny}})};
}

}  // namespace

std::unique_ptr<Conjugacy> weak_conjugacy(const Sampling& likelihood, Summary rows,
                                          const Distribution& likeliest, double farthest) {
  const FamilyFacts& facts = likelihood.family().facts();
  // A component is taken to have a tenth of the whole's volume, in any number of dimensions.
  const double d = facts.gap == Gap::kProducts ? double(rows.mean.size()) : 1;
  const double spread = std::min(std::pow(kRows, 1 / d), d / (2 * farthest));
  rows.weight = std::min(kRows, spread);
  rows.gap = scaled(spread / rows.weight, rows.gap);
  for (const Distribution& vague : vague_priors(likelihood)) {
    if (const std::unique_ptr<Conjugacy> pair = named_pair(likelihood, vague))
      return named_pair(likelihood, member_of(vague.family(), pair->posterior({rows})));
  }
  if (!facts.univariate())
    refuse("{} has no conjugate prior here, so it has no variational Bayes",
           likelihood.family().name());
  std::vector<Argument> centre = likeliest.parameters();
  centre.push_back({"count", rows.weight});
  return canonical_pair(likelihood, std::move(centre));
}

}  // namespace expfam
