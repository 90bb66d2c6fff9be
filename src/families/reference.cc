#include "families/reference.h"

#include <cmath>

#include <boost/math/distributions/students_t.hpp>

namespace expfam {
namespace {

namespace policies = boost::math::policies;
using StudentT = boost::math::students_t_distribution<
    double, policies::policy<policies::promote_double<false>,
                             policies::overflow_error<policies::ignore_error>>>;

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

}  // namespace expfam
