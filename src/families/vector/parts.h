#pragma once

// What the vector families are built of.

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "families/domains.h"
#include "families/law.h"
#include "families/vector/list.h"
#include "linalg/vectors.h"
#include "simd/random.h"
#include "simd/special.h"

namespace expfam {

/// Families that serve as parts of others.
struct Parts {
  const Family& beta = find_family("beta");
  const Family& betabinomial = find_family("betabinomial");
  const Family& binomial = find_family("binomial");
  const Family& exponential = find_family("exponential");
  const Family& gamma = find_family("gamma");
  const Family& invwishart = find_family("invwishart");
  const Family& negbinomial = find_family("negbinomial");
  const Family& normal = find_family("normal");
  const Family& poisson = find_family("poisson");
  const Family& wishart = find_family("wishart");
};

inline const Parts& parts() {
  static const Parts found;
  return found;
}

/// a/b - 1 - log(a/b).
inline double ratio_excess(double a, double b) { return deviance_part(b, a) / b; }

/// The log-density of independent entries given their sum: that of `entries`, less that of `sums`.
/// The former has a member for each entry: of every point if the family's parameters `vary`, else
/// of one. A sum may miss its target by `slack`.
inline void given_sum(const Law& entries, const Law& sums, const View& target, bool vary,
                      double slack, const double* x, std::size_t width, std::span<double> out) {
  const std::size_t points = out.size();
  const bool by_columns = !vary && points > 1;
  Vector logs(points * width);
  if (by_columns) transpose(x, points, logs);
  for (std::size_t j = 0; by_columns && j < width; ++j) {
    Law{entries.family, entries.parameters.at(j)}.evaluate(Function::kLogPdf, &logs[j * points],
                                                           {&logs[j * points], points});
  }
  if (!by_columns) entries.evaluate(Function::kLogPdf, x, logs);
  Block whole;
  const std::size_t step = vary ? 1 : 0;
  const std::size_t count = step == 0 ? 1 : out.size();
  for (std::size_t i = 0; i < count; ++i) whole[i] = target[i * target.step];
  sums.evaluate(Function::kLogPdf, whole.data(), std::span(whole).first(count));
  for (std::size_t i = 0; i < out.size(); ++i) {
    double value = -whole[i * step];
    for (std::size_t j = 0; j < width; ++j)
      value += logs[by_columns ? (j * points) + i : (i * width) + j];
    const bool meets =
        std::abs(sum_of({x + (i * width), width}) - target[i * target.step]) <= slack;
    out[i] = meets && !std::isnan(value) ? value : -kInfinity;
  }
}

/// factor (diag(s) - s s'), where s is the weights over their sum.
inline void share_covariance(std::span<const double> weights, double factor,
                             std::span<double> out) {
  const std::size_t largest = std::ranges::max_element(weights) - weights.begin();
  const double others = sum_of(weights.first(largest)) + sum_of(weights.subspan(largest + 1));
  const double total = others + weights[largest];
  const double unit = 1 / total;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    for (std::size_t j = 0; j < weights.size(); ++j) {
      const double partner = i != j ? -weights[j] : i == largest ? others : total - weights[i];
      out[(i * weights.size()) + j] = 0.0 + (factor * ((weights[i] * unit) * (partner * unit)));
    }
  }
}

}  // namespace expfam
