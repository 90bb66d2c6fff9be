#include "families/reference.h"

#include <cmath>

#include <boost/math/distributions/students_t.hpp>

namespace expfam {
namespace {

namespace policies = boost::math::policies;
using Policy = policies::policy<policies::promote_double<false>,
                                policies::overflow_error<policies::ignore_error>>;
using StudentT = boost::math::students_t_distribution<double, Policy>;

}  // namespace

double Reference::quantile(double level) const {
  if (!(df_ > 0)) return kNaN;
  if (level <= 0 || level >= 1) return level <= 0 ? -kInfinity : kInfinity;
  return boost::math::quantile(StudentT(df_), level);
}

double Reference::two_sided(double statistic) const {
  if (!(df_ > 0) || std::isnan(statistic)) return kNaN;
  return 2 * boost::math::cdf(StudentT(df_), -std::abs(statistic));
}

double Reference::joint(double squares, double count) const {
  if (!(df_ > 0 && count > 0 && squares >= 0)) return kNaN;
  if (std::isinf(squares)) return 0;
  if (std::isinf(df_)) return boost::math::gamma_q(count / 2, squares / 2, Policy());
  return boost::math::ibeta(df_ / 2, count / 2, df_ / (df_ + squares), Policy());
}

}  // namespace expfam
