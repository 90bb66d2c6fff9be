#include "expfam/maxent.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "base/text.h"
#include "models/maxent/moments.h"

namespace expfam {

Maxent maxent(const MaxentOptions& options) {
  const Vector& x = options.support;
  if (x.empty() == !options.interval) refuse("give either a support or an interval");
  if (!options.base.empty() && options.base.size() != x.size()) {
    x.empty() ? refuse("on an interval, the base is an expression in x")
              : refuse("the base has {}, but the support has {}",
                       count_of(options.base.size(), "number"), x.size());
  }
  const Moments moments(options);
  if (options.interval) return maxent_on_interval(moments, *options.interval);
  if (!std::ranges::all_of(x, [](double point) { return std::isfinite(point); }))
    refuse("the support must be finite numbers");
  Vector sorted = x;
  std::ranges::sort(sorted);
  if (const auto twin = std::ranges::adjacent_find(sorted); twin != sorted.end())
    refuse("the support has {} twice; a base can give it more weight", *twin);

  Balance solution = moments.solve(x, moments.base(x));
  Maxent result = moments.conclude(solution, -solution.multipliers[0]);
  const double total = std::accumulate(solution.weights.begin(), solution.weights.end(), 0.0);
  for (double& p : solution.weights) result.entropy -= (p /= total) > 0 ? p * std::log(p) : 0;
  result.support = x;
  result.probabilities = std::move(solution.weights);
  return result;
}

}  // namespace expfam
